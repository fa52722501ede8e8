"""A trained model, unchanged, on another backend: beside exact simulation and shot noise alone."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from qbet_cli.config.specs import Backend, digest
from qbet_cli.kernels.stream import Stream
from qbet_cli.quantum.backends import runner_for
from qbet_cli.quantum.backends.base import Runner
from qbet_cli.quantum.backends.ibm_plan import Offer, Order, job_estimates
from qbet_cli.quantum.backends.native import Native, NativeShots
from qbet_cli.quantum.circuit import Circuit
from qbet_cli.quantum.evolution import Rows
from qbet_cli.store.jobs import JobLog
from qbet_cli.store.records import Deviation, EvaluationRecord, RunResult
from qbet_cli.store.results import Store
from qbet_cli.tasks.learner import Assessment, learner_class
from qbet_cli.tasks.loading import data_of
from qbet_cli.training.trained import restored

_TIMED_ROWS = 5


class _Counting(Runner):
    """Exact simulation that counts the circuits which a device would run."""

    def __init__(self) -> None:
        self.calls: list[int] = []
        self.qubits = 0
        self.first: tuple[tuple[Circuit, ...], Rows, Sequence[Tensor]] | None = None  # the first call's arguments

    def run_rows(self, circuits: tuple[Circuit, ...], x: Rows, angles: Sequence[Tensor]) -> Sequence[Rows]:
        self.first = self.first or (circuits, x, angles)
        self.calls.append(x.shape[0] * x.shape[1] * sum(len(circuit.settings) for circuit in circuits))
        self.qubits = max(self.qubits, *(circuit.qubits for circuit in circuits))
        return Native().run_rows(circuits, x, angles)


@dataclass(frozen=True)
class Exact:
    """The exact result, and the work that a device would have in its place."""

    assessment: Assessment
    calls: list[int]  # the number of circuits in each call that the model makes
    qubits: int  # of the widest circuit

    @property
    def circuits(self) -> int:
        return sum(self.calls)


def _deviation(found: Assessment, exact: Assessment) -> Deviation:
    gap = found.outputs.astype(np.float64) - exact.outputs
    return Deviation(metric=found.metric, mean_absolute=abs(gap).mean(), mean_squared=(gap**2).mean())


class Evaluation:
    def __init__(
        self, store: Store, result: RunResult, backend: Backend, examples: int, repeat: int, data_path: str | None
    ) -> None:
        self.store, self.result, self.backend = store, result, backend
        self.examples, self.repeat, self.data_path = examples, repeat, data_path or result.data_path
        self.id = digest({"model": result.spec.id, "backend": backend.plain(), "examples": examples, "repeat": repeat})
        self.folder = store.folder(result.spec.task, "evaluate", self.id)
        self.log = JobLog(self.folder)

    @torch.no_grad()
    def _assess(self, runner: Runner, draw: int = 0) -> Assessment:
        run = self.result.spec
        learner = learner_class(run)([run.but(backend=Backend())], data_of(run, self.data_path), torch.device("cpu"))
        learner.use(restored(self.result, self.store.run(run).needed_arrays("weights"), runner))
        runner.reseed(Stream(run.seed, 2 * self.repeat + draw))
        return learner.assess(self.examples)

    @cached_property
    def exact(self) -> Exact:
        counter = _Counting()
        assessment = self._assess(counter)
        return Exact(assessment, counter.calls, counter.qubits)

    def estimates(self) -> list[float]:
        """Each job's seconds on a real device."""
        assert self.backend.shots
        return job_estimates(self.exact.calls, self.backend.shots)

    @torch.no_grad()
    def simulated_seconds(self) -> float:
        """About how long a simulator takes: what a call costs, and what each further row adds."""
        counter, runner, seconds = _Counting(), runner_for(self.backend), []
        self._assess(counter)
        assert counter.first
        circuits, x, angles = counter.first
        for rows in (1, 1, _TIMED_ROWS):  # The first call loads and compiles.
            began = time.perf_counter()
            runner.run_rows(circuits, x[:, :1].expand(-1, rows, -1), angles)
            seconds.append(time.perf_counter() - began)
        each = max(0.0, seconds[2] - seconds[1]) / (_TIMED_ROWS - 1) / sum(len(own.settings) for own in circuits)
        return seconds[0] * len(counter.calls) + each * sum(counter.calls)

    def stored(self) -> EvaluationRecord | None:
        return self.folder.record("result", EvaluationRecord) if self.folder.arrays("arrays") else None

    def run(self, approve: Callable[[Offer], None], note: Callable[[str], None]) -> EvaluationRecord:
        """On hardware, `approve` raises unless the user agrees to new jobs, and `note` hears how they are doing."""
        runner = self._hardware(approve, note) if self.backend.name == "ibm" else runner_for(self.backend, self.log)
        with self.folder.lock():
            return self.stored() or self._measure(runner)

    def _hardware(self, approve: Callable[[Offer], None], note: Callable[[str], None]) -> Runner:
        from qbet_cli.quantum.backends.ibm_hardware import Hardware

        order = Order(self.exact.qubits, self.estimates(), self.repeat, approve, note)
        hardware = Hardware(self.backend, self.log, order)
        if not self.folder.path.exists():  # Ask now, so that a no leaves no unfinished evaluation behind.
            hardware.agreed_target()
        return hardware

    def _measure(self, runner: Runner) -> EvaluationRecord:
        exact, run = self.exact.assessment, self.result.spec
        found = {"exact": exact}
        if self.backend.shots:
            found["shots"] = self._assess(NativeShots(self.backend.shots), 1)
        found["backend"] = self._assess(runner)
        record = EvaluationRecord(
            id=self.id,
            model=run.id,
            label=run.label,
            backend=self.backend,
            examples=self.examples,
            repeat=self.repeat,
            metric=learner_class(run).assessed,
            circuits=self.exact.circuits,
            rows={name: _deviation(each, exact) for name, each in found.items()},
            jobs=self.log.jobs(),
        )
        self.folder.save_arrays("arrays", {name: each.outputs for name, each in found.items()})
        self.folder.save("result", record)
        return record
