"""A training job: the seeds of one configuration, to the end or to a pause."""

import json
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import torch

from qbet_cli.config.specs import Run
from qbet_cli.errors import QbetError, cause_of
from qbet_cli.models.costs import attention_parameters
from qbet_cli.models.machine import describe
from qbet_cli.models.weights import count_parameters
from qbet_cli.quantum.backends import check_installed
from qbet_cli.store.files import Arrays
from qbet_cli.store.results import SAVE_SECONDS, Record, Store
from qbet_cli.tasks import kind_of
from qbet_cli.tasks.dataset import Dataset
from qbet_cli.training.progress import Progress


@lru_cache(maxsize=2)
def _load(kind: str, options: str, path: str | None) -> Dataset:
    return kind_of(kind).module("data").load(kind_of(kind).options(**json.loads(options)), path)


def load_data(kind: str, options: dict[str, object], path: str | None) -> Dataset:
    return _load(kind, json.dumps(options, sort_keys=True), path)


def data_of(run: Run, path: str | None) -> Dataset:
    """The data that a run was asked for on, and no other."""
    data = load_data(run.kind, run.options, path)
    if data.digest != run.data:
        raise QbetError(f"{path or 'The default data'} is not the data of run {run.id}. Pass that data as data=PATH.")
    return data


def check_trainable(run: Run) -> None:
    backend = run.backend
    check_installed(backend.name)
    later = f"Train with backend=native and no shots, then run qbet evaluate backend={backend.name}"
    if backend.name.startswith("ibm"):
        raise QbetError(f"backend={backend.name} gives no gradients, so it cannot train. {later}.")
    if run.model.architecture != "vqc" and (backend.shots or backend.name == "aer"):
        shots = f" shots={backend.shots}" if backend.shots else ""
        raise QbetError(
            f"A transformer needs gradients of its circuits' inputs, which measurement does not give. {later}{shots}."
        )


def pilot_name(share: float) -> str:
    return f"pilot-{share:.6f}"


def plan(store: Store, run: Run, path: str | None, pilot: bool = False) -> None:
    """Record that a run was asked for, so that a mean can say how many of its seeds finished."""
    folder = store.run(run)
    planned = folder.record("plan")
    if planned is None or (planned["pilot"] and not pilot):
        folder.save("plan", {"spec": run.plain(), "data_path": path, "pilot": pilot})


@dataclass(frozen=True)
class TrainJob:
    runs: Sequence[Run]  # which differ only in their seeds
    data_path: str | None
    pause_at: float | None = None  # a share of the schedule
    force: bool = False
    tensorboard: bool = False

    @property
    def size(self) -> float:
        return len(self.runs) * self.runs[0].recipe.epochs * (self.pause_at or 1)

    def is_stored(self, store: Store, run: Run) -> bool:
        return bool(store.run(run).record(pilot_name(self.pause_at)) if self.pause_at else store.finished(run))

    def __call__(self, store: Store, device: torch.device, advance: Callable[[float], None]) -> None:
        with ExitStack() as locks:
            for run in sorted(
                self.runs, key=lambda run: run.seed
            ):  # Another command may be on the same run; then its result is used.
                locks.enter_context(store.run(run).lock())
            runs = [run for run in self.runs if self.force or not self.is_stored(store, run)]
            for ensemble, checkpoints in self._ensembles(store, runs):
                try:
                    self._train(store, ensemble, checkpoints, device, advance)
                except OSError:
                    raise
                except Exception as error:
                    for run in ensemble:
                        store.run(run).fail(cause_of(error))

    def _ensembles(self, store: Store, runs: list[Run]) -> Iterator[tuple[list[Run], list[Arrays]]]:
        """Seeds that have reached the same step go on together."""
        at_step: dict[int, tuple[list[Run], list[Arrays]]] = {}
        for run in runs:
            store.run(run).remove("failure.json")
            checkpoint = None if self.force else store.run(run).arrays("checkpoint")
            ensemble, checkpoints = at_step.setdefault(int(checkpoint["step"]) if checkpoint else 0, ([], []))
            ensemble.append(run)
            checkpoints += [checkpoint] if checkpoint else []
        return iter(at_step.values())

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
        kind, data = kind_of(runs[0].kind), data_of(runs[0], self.data_path)
        learner = kind.module("learner").Learner(runs[0], [run.seed for run in runs], data, device)
        progress = Progress(learner, kind)
        stop = max(1, math.floor(learner.steps * self.pause_at)) if self.pause_at else learner.steps
        ahead = bool(checkpoints) and checkpoints[0]["step"] > stop  # Then it is kept, and the pilot starts afresh.
        if checkpoints and not ahead:
            progress.restore(checkpoints)

        def save() -> None:
            for member, run in enumerate([] if ahead else runs):
                store.run(run).save_arrays("checkpoint", progress.checkpoint(member))

        first, saved = progress.step, time.monotonic()
        advance(first * len(runs) / learner.epoch_steps)
        with self._curve_log(store, runs, first // learner.epoch_steps + 1) as log:
            while progress.step < stop:
                began = time.monotonic()
                pointed = progress.advance()
                if progress.step > first + 1:  # The first step may load or compile kernels.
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
            self._pause(store, runs, progress)
        else:
            if progress.seconds > SAVE_SECONDS:  # The final metrics take a while too.
                save()
            self._finish(store, runs, progress)

    def _pause(self, store: Store, runs: list[Run], progress: Progress) -> None:
        assert self.pause_at
        measured = progress.learner.validate()
        for member, run in enumerate(runs):
            if not all(np.isfinite(values[member]) for values in (*measured.values(), progress.losses.cpu().numpy())):
                store.run(run).fail(f"it diverged by step {progress.step}: a loss is not finite. Try a lower lr.")
                continue
            record = {"value": float(measured[progress.kind.select][member]), "seconds": progress.seconds}
            store.run(run).save(pilot_name(self.pause_at), record | {"share": progress.step / progress.learner.steps})

    def _finish(self, store: Store, runs: list[Run], progress: Progress) -> None:
        learner, diverged, chosen = progress.learner, progress.diverged(), progress.chosen()
        for name, weight in learner.network.named_parameters():
            weight.data = progress.best[name]
        metrics, arrays = ({}, {}) if diverged.all() else learner.finish()
        shared = store.folder(runs[0].task, "data")
        if learner.dataset.kept and shared.arrays(runs[0].data) is None:
            shared.save_arrays(runs[0].data, learner.dataset.kept)
        for member, run in enumerate(runs):
            folder = store.run(run)
            if diverged[member]:
                folder.fail(f"it diverged in epoch {diverged[member]}: a loss is not finite. Try a lower lr.")
            else:
                curves = {name: values[member] for name, values in progress.curves.items()}
                kept = {name: values[chosen[member]] for name, values in curves.items() if name != "loss"}
                kept |= {name: values[member] for name, values in metrics.items()}
                own = {name: values[member] for name, values in arrays.items()}
                folder.save_arrays("arrays", own | {f"curve/{name}": values for name, values in curves.items()})
                folder.save_arrays(
                    "weights", {name: weight[member].cpu().numpy() for name, weight in progress.best.items()}
                )
                kept["best_epoch"] = kept.pop("epoch")
                folder.save(
                    "result",
                    self._record(run, progress) | {"metrics": {name: value.item() for name, value in kept.items()}},
                )
            folder.remove("checkpoint.npz")

    def _record(self, run: Run, progress: Progress) -> Record:
        learner = progress.learner
        return {
            "spec": run.plain(),
            "data_path": self.data_path,
            "facts": learner.dataset.facts,
            "parameters": count_parameters(learner.network),
            "attention_params": attention_parameters(learner.network),
            "seconds": progress.seconds,
            "device": describe(learner.device),
        }


def ensembles(runs: Sequence[Run], together: bool) -> list[list[Run]]:
    """Seeds train as one where that is faster: on a GPU (`together`), and for tiny tasks."""
    groups: dict[str, list[Run]] = {}
    for run in runs:
        groups.setdefault(run.but(seed=0).id if together or kind_of(run.kind).tiny else run.id, []).append(run)
    return list(groups.values())
