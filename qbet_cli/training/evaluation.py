"""A trained model, unchanged, on another backend: beside exact simulation and shot noise alone."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from qbet_cli.config.specs import Backend, digest
from qbet_cli.kernels.stream import Stream
from qbet_cli.quantum.backends import runner_for
from qbet_cli.quantum.backends.base import Runner
from qbet_cli.quantum.backends.native import Native, NativeShots
from qbet_cli.quantum.circuit import Circuit
from qbet_cli.quantum.plain import Rows
from qbet_cli.store.jobs import JobLog
from qbet_cli.store.records import Deviation, DeviceJob, EvaluationRecord, RunResult
from qbet_cli.store.results import Store
from qbet_cli.tasks.learner import Assessment, learner_class
from qbet_cli.tasks.loading import data_of
from qbet_cli.training.trained import restored


class _Counting(Runner):
    """Exact simulation that counts the circuits which a device would run."""

    circuits = 0

    def run_rows(self, circuits: tuple[Circuit, ...], x: Rows, angles: Sequence[Tensor]) -> Sequence[Rows]:
        self.circuits += x.shape[0] * x.shape[1] * sum(len(circuit.settings) for circuit in circuits)
        return Native().run_rows(circuits, x, angles)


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

    @torch.no_grad()
    def _assess(self, runner: Runner, draw: int = 0) -> Assessment:
        run = self.result.spec
        learner = learner_class(run)([run.but(backend=Backend())], data_of(run, self.data_path), torch.device("cpu"))
        learner.use(restored(self.result, self.store.run(run).needed_arrays("weights"), runner))
        runner.reseed(Stream(run.seed, 2 * self.repeat + draw))
        return learner.assess(self.examples)

    @cached_property
    def exact(self) -> tuple[Assessment, int]:
        """The exact result, and the number of circuits that it stands for."""
        counter = _Counting()
        return self._assess(counter), counter.circuits

    def jobs(self) -> list[DeviceJob]:
        return self.folder.records(DeviceJob, "job-*")

    def stored(self) -> EvaluationRecord | None:
        return self.folder.record("result", EvaluationRecord) if self.folder.arrays("arrays") else None

    def run(self, approve: Callable[[], None]) -> EvaluationRecord:
        with self.folder.lock():
            return self.stored() or self._measure(approve)

    def _measure(self, approve: Callable[[], None]) -> EvaluationRecord:
        (exact, circuits), run = self.exact, self.result.spec
        found = {"exact": exact}
        if self.backend.shots:
            found["shots"] = self._assess(NativeShots(self.backend.shots), 1)
        found["backend"] = self._assess(runner_for(self.backend, JobLog(self.folder, approve)))
        record = EvaluationRecord(
            id=self.id,
            model=run.id,
            label=run.label,
            backend=self.backend,
            examples=self.examples,
            repeat=self.repeat,
            metric=learner_class(run).assessed,
            circuits=circuits,
            rows={name: _deviation(each, exact) for name, each in found.items()},
            jobs=self.jobs(),
        )
        self.folder.save_arrays("arrays", {name: each.outputs for name, each in found.items()})
        self.folder.save("result", record)
        return record
