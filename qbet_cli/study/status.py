"""`status`: what is done, partial, failed, outdated and damaged."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from qbet_cli.errors import QbetError
from qbet_cli.store.columns import described
from qbet_cli.store.records import EvaluationRecord, ProbeRecord, SweepRecord
from qbet_cli.store.results import Store
from qbet_cli.study.request import Request


@dataclass(frozen=True)
class SweepStatus:
    record: SweepRecord
    configurations: Counter[str]  # done, partial, failed and outdated
    trials_stored: int

    @property
    def state(self) -> str:
        if self.configurations["outdated"]:
            return "outdated"
        return "complete" if self.record.complete and not self.configurations["partial"] else "partial"

    @property
    def settings(self) -> str:
        """What its configurations share, and the data that it was given."""
        record, first = self.record, self.record.specs[0]
        names = [*first.model.size, "n_bits", "shots", "seed"]
        shared = [name for name in names if len({described([spec], [name]) for spec in record.specs}) == 1]
        words = [described(record.specs, shared), record.race and f"race={record.race}"]
        words.append(record.data_path and f"data={record.data_path}")
        return " ".join(word for word in words if word)


@dataclass(frozen=True)
class TaskStatus:
    task: str
    sweeps: list[SweepStatus]
    runs: Counter[str]  # done, partial, failed, paused and outdated
    evaluations: Counter[str]  # done and partial
    problems: list[str]


@dataclass(frozen=True)
class Status:
    root: Path
    tasks: list[TaskStatus]
    damage: list[str]


def _sweep_status(store: Store, sweep: SweepRecord, problems: dict[str, str]) -> SweepStatus:
    states, stored = Counter[str](), 0
    for spec in sweep.specs:
        folder = store.trials(spec)
        needed = sweep.scores[spec.id].trials if spec.id in sweep.scores else sweep.trials  # fewer, after a race
        lacking = sum(map(len, folder.missing(needed)))
        folder.record("record", ProbeRecord)  # to find damage
        cause = folder.failure() if lacking else None
        if cause:
            problems[spec.id] = f"failed: {spec.id} ({spec.label}): {cause}"
        states["outdated" if store.outdated(spec) else "failed" if cause else "partial" if lacking else "done"] += 1
        stored += needed - lacking
    return SweepStatus(sweep, states, stored)


def _task_status(store: Store, task: str) -> TaskStatus:
    problems: dict[str, str] = {}
    sweeps = [_sweep_status(store, sweep, problems) for sweep in store.sweeps(task)]
    states, runs = Counter[str](), store.runs(task)
    for run in runs:
        spec = run.spec
        state = "partial" if run.status == "done" and not store.finished(spec) else run.status
        states["outdated" if run.outdated else state] += 1
        checkpoint = store.run(spec).arrays("checkpoint") if state == "partial" else None
        which = f"{spec.id} ({spec.label}, seed {spec.seed})"
        if state == "failed" and not run.outdated:
            problems[spec.id] = f"failed: {which}: {run.cause}"
        elif checkpoint and not run.outdated:
            problems[spec.id] = f"partial: {which}: at step {checkpoint['step']}"
    for data in {run.spec.data for run in runs}:
        store.folder(task, "data").arrays(data)  # to find damage
    results = (folder.record("result", EvaluationRecord) for folder in store.folders(task, "evaluate"))
    evaluations = Counter("done" if result else "partial" for result in results)
    return TaskStatus(task, sweeps, states, evaluations, list(problems.values()))


def status(request: Request) -> Status:
    stray = request.typed_here(key for key in request.axes if key not in ("task", "output_dir", "dry_run"))
    if stray:
        raise QbetError(f"qbet status takes task= and output_dir=, not {stray[0]}.")
    store = Store(request.only(["output_dir"]).settings().output_dir)
    tasks = [_task_status(store, task) for task in store.tasks() if task in request.axes.get("task", [task])]
    return Status(store.root, tasks, list(store.damage.values()))
