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
from qbet_cli.store.results import Record
from qbet_cli.tasks import kind_of
from qbet_cli.tasks.learner import Assessment
from qbet_cli.training.jobs import data_of
from qbet_cli.training.trained import Trained


class _Counting(Runner):
    """Exact simulation that counts the circuits which a device would run."""

    circuits = 0

    def run_rows(self, circuits: tuple[Circuit, ...], x: Rows, angles: Sequence[Tensor]) -> Sequence[Rows]:
        self.circuits += x.shape[0] * x.shape[1] * sum(len(circuit.settings) for circuit in circuits)
        return Native().run_rows(circuits, x, angles)


class Evaluation:
    def __init__(self, trained: Trained, backend: Backend, examples: int, repeat: int, data_path: str | None) -> None:
        self.trained, self.backend, self.examples, self.repeat = trained, backend, examples, repeat
        self.data_path = data_path or trained.record["data_path"]
        self.key = {"model": trained.run.id, "backend": backend.plain(), "examples": examples, "repeat": repeat}
        self.id = digest(self.key)
        self.folder = trained.store.folder(trained.run.task, "evaluate", self.id)
        self.learner = kind_of(trained.run.kind).module("learner").Learner

    @torch.no_grad()
    def _assess(self, runner: Runner, draw: int = 0) -> Assessment:
        run = self.trained.run.but(backend=Backend())
        learner = self.learner(run, [run.seed], data_of(run, self.data_path), torch.device("cpu"))
        learner.network = self.trained.network(runner)
        runner.reseed(Stream(run.seed, 2 * self.repeat + draw))
        return learner.assess(self.examples)

    @cached_property
    def exact(self) -> tuple[Assessment, int]:
        """The exact result, and the number of circuits that it stands for."""
        return self._assess(counter := _Counting()), counter.circuits

    def stored(self) -> Record | None:
        return self.folder.record("result") if self.folder.arrays("arrays") else None

    def run(self, approve: Callable[[], None]) -> Record:
        with self.folder.lock():
            if record := self.stored():
                return record
            exact, circuits = self.exact
            found = {"exact": exact}
            if self.backend.shots:
                found["shots"] = self._assess(NativeShots(self.backend.shots), 1)
            found["backend"] = self._assess(runner_for(self.backend, JobLog(self.folder, approve)))
            gaps = {name: each.outputs.astype(np.float64) - exact.outputs for name, each in found.items()}
            rows = {
                name: {"metric": found[name].metric, "mean_absolute": abs(gap).mean(), "mean_squared": (gap**2).mean()}
                for name, gap in gaps.items()
            }
            kept = ("id", "device", "optimization_level", "layouts", "two_qubit_gates")
            jobs = [{key: job.get(key) for key in kept} for job in self.folder.records("job-*")]
            record = self.key | {"id": self.id, "label": self.trained.run.label, "metric": self.learner.assessed}
            self.folder.save_arrays("arrays", {name: each.outputs for name, each in found.items()})
            self.folder.save("result", record := record | {"circuits": circuits, "rows": rows, "jobs": jobs})
            return record
