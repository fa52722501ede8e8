"""Carrying out a command's runs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from qbet_cli.config.identity import Run
from qbet_cli.store.records import Facts, RunPlan
from qbet_cli.store.rows import StoredRun
from qbet_cli.study.context import Context
from qbet_cli.study.estimates import Work, in_words, training_seconds
from qbet_cli.study.listener import counted
from qbet_cli.study.points import Point
from qbet_cli.tasks.dataset import Dataset
from qbet_cli.tasks.loading import data_of, load_data
from qbet_cli.training.planning import check_trainable, ensembles, is_stored, keep_data

if TYPE_CHECKING:
    from qbet_cli.study.launching import Launcher
    from qbet_cli.training.jobs import TrainJob
    from qbet_cli.training.memory import Footprint

_USABLE = 0.8  # of the free memory, by the members of one network


class Wanted(NamedTuple):
    run: Run
    data_path: str | None
    facts: Facts


def name_of(run: Run) -> str:
    return f"{run.id} ({run.label}, seed {run.seed})"


@dataclass(frozen=True)
class FinishedTraining:
    runs: list[StoredRun]  # those that the command asked for
    csvs: dict[str, Path]  # by task
    failures: dict[str, str]


class Trainer:
    def __init__(self, context: Context) -> None:
        self.context, self.store, self.settings = context, context.store, context.settings
        context.check_launcher()
        self.failures: dict[str, str] = {}
        self.asked: dict[str, Run] = {}  # by id
        self._described: set[str] = set()
        self._footprints: dict[str, Footprint] = {}

    @property
    def launch(self) -> Launcher:
        return self.context.launch

    def wanted(self, points: Sequence[Point]) -> list[Wanted]:
        """Reads the data, since its contents are part of each run's id."""
        for point in points:
            check_trainable(point.runs("")[0])
        wanted: dict[str, Wanted] = {}
        firsts = set()
        for point in sorted(points, key=lambda point: (point.options.model_dump_json(), point.settings.data or "")):
            path = point.settings.data
            data = load_data(point.settings.task.kind, point.options.stored(), path)
            runs = point.runs(data.digest)
            self.meet(runs[0], data)
            caveat = point.model.caveat(len(data.arrays[point.options.examples]))
            if caveat and runs[0].job not in firsts:
                self.context.listener.note(caveat)
            wanted |= {run.job: Wanted(run, path, data.facts) for run in runs}
            firsts.add(runs[0].job)
        self.context.request.note_duplicates(len(points) - len(firsts))
        self.context.note_skipped()
        return self.current(list(wanted.values()))

    def meet(self, run: Run, data: Dataset) -> None:
        """Describe a data set, and store what its models need of it, once."""
        if f"{run.task} {run.data}" in self._described:
            return
        self._described.add(f"{run.task} {run.data}")
        if data.notes:
            self.context.listener.note(f"{run.task}: " + "\n".join(data.notes))
        if not self.settings.dry_run:
            keep_data(self.store, run, data)

    def current(self, wanted: Sequence[Wanted]) -> list[Wanted]:
        """Under the ids that the present code's results have."""
        found = []
        for task in dict.fromkeys(each.run.task for each in wanted):
            own = [each for each in wanted if each.run.task == task]
            runs = self.context.currency.current_runs(task, [each.run for each in own])
            found += [each._replace(run=run) for each, run in zip(own, runs, strict=True)]
        return found

    def announce(self, wanted: Sequence[Wanted]) -> list[Wanted]:
        """Say what is stored, and return the rest."""
        store, force = self.store, self.settings.force
        self.asked |= {each.run.id: each.run for each in wanted}
        left = [each for each in wanted if force or not store.finished(each.run)]
        partial = 0 if force else sum(store.run(each.run).arrays("checkpoint") is not None for each in left)
        self.context.note_damage("It will be recomputed.")
        self.context.expect(len(ensembles([each.run for each in left], together=False)))
        for each in left:
            self.footprint(each)  # What cannot fit is refused now, in a dry run too.
        configurations = len({each.run.series for each in wanted})
        self.context.listener.note(
            f"{counted(len(wanted), 'run')} of {counted(configurations, 'configuration')}: "
            f"{len(wanted) - len(left):,} stored, {partial:,} to resume, {len(left) - partial:,} new."
        )
        return left

    def _plan(self, wanted: Wanted, pilot: bool) -> None:
        folder = self.store.run(wanted.run)
        planned = folder.record("plan", RunPlan)
        if planned is None or (planned.pilot and not pilot):
            folder.save("plan", RunPlan(spec=wanted.run, data_path=wanted.data_path, pilot=pilot, facts=wanted.facts))
        self.context.currency.begin_run(wanted.run, wanted.facts)

    def footprint(self, wanted: Wanted) -> Footprint:
        """Seeds and learning rates share one."""
        from qbet_cli.training.memory import footprint

        run = wanted.run
        key = run.but(recipe=run.recipe.but(lr=1.0)).series
        if key not in self._footprints:
            data = data_of(run, wanted.data_path)
            self._footprints[key] = footprint(run, data, self.launch.local_device, self.launch.free_memory())
        return self._footprints[key]

    def jobs_for(self, wanted: Sequence[Wanted], pause_at: float | None = None) -> list[TrainJob]:
        """The longest first, as far as that can be told: a fit, which shows no progress, and then by size."""
        from qbet_cli.training.jobs import TrainJob

        settings = self.settings
        by_id, sized = {each.run.id: each for each in wanted}, list[tuple[float, TrainJob]]()
        room = self.launch.free_memory() / (1 if self.launch.on_gpu else self.launch.side_by_side)
        for path in dict.fromkeys(each.data_path for each in wanted):
            for runs in ensembles([each.run for each in wanted if each.data_path == path], self.launch.on_gpu):
                size, part = self.footprint(by_id[runs[0].id])
                most = max(1, int(min(len(runs), _USABLE * room / max(1, size))))
                threads = settings.threads if settings.threads and runs[0].model.has_own_code else 1
                for start in range(0, len(runs), most):
                    members = runs[start : start + most]
                    job = TrainJob(members, path, pause_at, settings.force, settings.tensorboard, part, threads)
                    sized.append((size * job.size if runs[0].model.takes_steps else math.inf, job))
        return [job for _, job in sorted(sized, key=lambda pair: -pair[0])]

    def execute(self, wanted: Sequence[Wanted], pause_at: float | None = None, title: str = "Training") -> None:
        store = self.store
        if pause_at and not self.settings.force:
            wanted = [each for each in wanted if not is_stored(store, each.run, pause_at)]
        if not wanted:
            return
        jobs = self.jobs_for(wanted, pause_at)
        for each in wanted:
            self._plan(each, pilot=pause_at is not None)
        sizes = {each.run.id: self.footprint(each).size for each in wanted}
        memory = max(sum(sizes[run.id] for run in job.runs) for job in jobs)
        self.launch.apart(jobs, title, memory)
        for job in jobs:
            for run in job.runs:
                cause = store.run(run).failure()
                if cause or not is_stored(store, run, pause_at):
                    self.failures[name_of(run)] = cause or "its worker ended early"
        store.damage.clear()  # What is still damaged is found again.

    def say_time(self, work: Sequence[Work], besides: float = 0.0) -> None:
        self.context.listener.note(in_words(training_seconds(self, work) + besides, self.context))

    def carry_out(self, wanted: Sequence[Wanted]) -> list[Run]:
        left = self.announce(wanted)
        if self.settings.dry_run:
            self.say_time([Work(each) for each in left])
        else:
            self.execute(left)
        return [each.run for each in wanted]

    def train(self, points: Sequence[Point]) -> list[Run]:
        return self.carry_out(self.wanted(points))

    def train_runs(self, runs: Sequence[Run], path: str | None) -> list[Run]:
        """Runs that derive from a stored one, on its data."""
        data = data_of(runs[0], path)
        self.meet(runs[0], data)
        return self.carry_out(self.current([Wanted(run, path, data.facts) for run in runs]))

    def conclude(self) -> FinishedTraining:
        """Nothing, in a dry run."""
        from qbet_cli.store.tables import refresh_csv

        runs = [] if self.settings.dry_run else list(self.asked.values())
        tasks = dict.fromkeys(run.task for run in runs)
        for task in tasks:
            refresh_csv(self.store, task)
        stored = [self.store.stored_run(self.store.run(run)) for run in runs]
        self.context.note_damage("It is left out until its command runs again.")
        csvs = {task: self.store.root / task / "train.csv" for task in tasks}
        return FinishedTraining([run for run in stored if run], csvs, self.failures)
