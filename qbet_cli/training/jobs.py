"""A training job: the seeds of one configuration, to the end or to a pause."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from qbet_cli.config.identity import Run
from qbet_cli.errors import cause_of
from qbet_cli.models.machine import pytorch_threads, repeatable_convolutions
from qbet_cli.store.files import Arrays
from qbet_cli.store.results import SAVE_SECONDS, Store
from qbet_cli.tasks.learner import learner_class
from qbet_cli.tasks.loading import data_of
from qbet_cli.training import witness
from qbet_cli.training.planning import is_stored
from qbet_cli.training.progress import Progress
from qbet_cli.training.recording import record_pilots, record_results


@dataclass(frozen=True)
class TrainJob:
    runs: Sequence[Run]  # which can be the members of one network
    data_path: str | None
    pause_at: float | None = None  # a share of the schedule
    force: bool = False
    tensorboard: bool = False
    part: int | None = None  # of a batch, as `memory.Footprint` has it
    plain_threads: int = 1  # PyTorch's own. More would make the result depend on their number.

    @property
    def size(self) -> float:
        return len(self.runs) * self.runs[0].recipe.epochs * (self.pause_at or 1)

    def computes_alike(self, store: Store) -> bool:
        """Whether this process takes the first steps that the command recorded for these runs."""
        run = self.runs[0]
        check = store.check(run)
        if check is None or not run.model.takes_steps:
            return True
        steps = witness.first_steps(run, data_of(run, self.data_path).facts)
        return np.allclose(steps, check.witness["steps"], rtol=1e-4, equal_nan=True)

    def __call__(self, store: Store, device: torch.device, advance: Callable[[float], None]) -> None:
        with pytorch_threads(self.plain_threads), repeatable_convolutions(), ExitStack() as locks:
            # Another command may be on the same run; then its result is used.
            for run in sorted(self.runs, key=lambda run: run.id):
                locks.enter_context(store.run(run).lock())
            runs = [run for run in self.runs if self.force or not is_stored(store, run, self.pause_at)]
            for ensemble, checkpoints in self._by_step(store, runs):
                try:
                    self._train(store, ensemble, checkpoints, device, advance)
                except OSError:
                    raise
                except Exception as error:
                    for run in ensemble:
                        store.run(run).fail(cause_of(error))

    def _by_step(self, store: Store, runs: list[Run]) -> list[tuple[list[Run], list[Arrays]]]:
        """Runs that have reached the same step go on together."""
        at_step: dict[int, tuple[list[Run], list[Arrays]]] = {}
        for run in runs:
            store.run(run).remove("failure.json")
            checkpoint = None if self.force else store.run(run).arrays("checkpoint")
            ensemble, checkpoints = at_step.setdefault(int(checkpoint["step"]) if checkpoint else 0, ([], []))
            ensemble.append(run)
            if checkpoint:
                checkpoints.append(checkpoint)
        return list(at_step.values())

    def _curve_log(self, store: Store, runs: list[Run], epoch: int) -> AbstractContextManager[Any]:
        if not self.tensorboard:
            return nullcontext()
        from qbet_cli.training.tensorboard import CurveLog

        return CurveLog(store.root, runs, epoch)

    def _train(
        self,
        store: Store,
        runs: list[Run],
        checkpoints: list[Arrays],
        device: torch.device,
        advance: Callable[[float], None],
    ) -> None:
        learner = learner_class(runs[0])(runs, data_of(runs[0], self.data_path), device)
        learner.part = self.part
        progress = Progress(learner)
        stop = max(1, math.floor(learner.steps * self.pause_at)) if self.pause_at else learner.steps
        ahead = bool(checkpoints) and checkpoints[0]["step"] > stop  # Then it is kept, and the pilot starts afresh.
        if checkpoints and not ahead:
            progress.restore(checkpoints)

        def save() -> None:
            if not ahead and runs[0].model.takes_steps:
                for place, run in enumerate(runs):
                    store.run(run).save_arrays("checkpoint", progress.checkpoint(place))

        first, saved = progress.step, time.monotonic()
        advance(first * len(runs) / learner.epoch_steps)
        with self._curve_log(store, runs, first // learner.epoch_steps + 1) as log:
            while progress.step < stop:
                began = time.monotonic()
                pointed = progress.advance()
                if progress.step > first + 1 or learner.steps == 1:  # The first step may load or compile kernels.
                    progress.seconds += (time.monotonic() - began) / len(runs)
                advance(len(runs) / learner.epoch_steps)
                if pointed and log is not None:
                    log.add_latest(progress.curves)
                if pointed and progress.diverged().all():
                    break
                if time.monotonic() - saved > SAVE_SECONDS:
                    save()
                    saved = time.monotonic()
        if self.pause_at:
            save()
            record_pilots(store, progress, self.pause_at)
        else:
            if progress.seconds > SAVE_SECONDS:  # The final metrics take a while too.
                save()
            record_results(store, progress, self.data_path)
