"""Carrying out a command's runs, and showing how they ended."""

from collections.abc import Sequence
from statistics import fmean, stdev
from typing import NamedTuple

from qbet_cli.commands.launching import Launcher
from qbet_cli.commands.request import Request
from qbet_cli.commands.terminal import counted, say, say_damage, say_skipped, show_table
from qbet_cli.config.settings import Point, Settings
from qbet_cli.config.specs import Run
from qbet_cli.store.columns import columns, varying
from qbet_cli.store.results import Store
from qbet_cli.store.tables import refresh_csv
from qbet_cli.tasks import kind_of
from qbet_cli.training.jobs import TrainJob, check_trainable, ensembles, load_data, plan


class Wanted(NamedTuple):
    run: Run
    data_path: str | None


def _mean_and_sd(values: list[float], digits: int) -> str:
    spread = f" ± {stdev(values):.{digits}f}" if len(values) > 1 else ""
    return f"{fmean(values):.{digits}f}{spread}" if values else ""


def _show_results(store: Store, runs: Sequence[Run]) -> None:
    """Of one task."""
    groups: dict[str, list[Run]] = {}
    for run in runs:
        groups.setdefault(run.but(seed=0).id, []).append(run)
    firsts, metrics = [columns(group[0]) for group in groups.values()], kind_of(runs[0].kind).metrics
    shown = varying(firsts, (key for key in firsts[0] if key not in ("id", "config", "seed", "data_id")))
    shown, rows = shown or varying(firsts, ["data_id"]), []
    for first, group in zip(firsts, groups.values(), strict=True):
        done = [record["metrics"] for run in group if (record := store.run(run).record("result"))]
        means = [
            _mean_and_sd([each[name] for each in done], 4 if name.endswith(("loss", "mse")) else 2) for name in metrics
        ]
        rows.append([first["config"], first["label"], *map(first.get, shown), f"{len(done)}/{len(group)}", *means])
    say(f"\n{runs[0].task}: mean ± sd over the seeds that finished")
    show_table(["config", "configuration", *shown, "seeds", *metrics], rows)


class Trainer:
    def __init__(self, request: Request, settings: Settings, store: Store) -> None:
        self.request, self.settings, self.store = request, settings, store
        self.launch = Launcher(request, settings, store)
        self.failures: dict[str, str] = {}
        self._described: set[str] = set()

    def wanted(self, points: Sequence[Point]) -> list[Wanted]:
        """Reads the data, since its contents are part of each run's id."""
        for point in points:
            check_trainable(point.runs("")[0])
        wanted: dict[str, Wanted] = {}
        firsts = set()
        for point in sorted(points, key=lambda point: (point.options.model_dump_json(), point.settings.data or "")):
            task, path = point.settings.task, point.settings.data
            data = load_data(task.kind, point.options.model_dump(mode="json"), path)
            if data.notes and data.digest not in self._described:
                self._described.add(data.digest)
                say(f"{task.name}: " + "\n".join(data.notes))
            runs = point.runs(data.digest)
            wanted |= {run.id: Wanted(run, path) for run in runs}
            firsts.add(runs[0].id)
        self.request.note_duplicates(len(points) - len(firsts))
        say_skipped(self.request.skipped)
        self.request.skipped.clear()
        return list(wanted.values())

    def announce(self, wanted: Sequence[Wanted]) -> list[Wanted]:
        """Say what is stored, and return the rest."""
        store, force = self.store, self.settings.force
        left = [each for each in wanted if force or not store.finished(each.run)]
        partial = 0 if force else sum(store.run(each.run).arrays("checkpoint") is not None for each in left)
        say_damage(store, "It will be recomputed.")
        configurations = len({each.run.but(seed=0).id for each in wanted})
        say(
            f"{counted(len(wanted), 'run')} of {counted(configurations, 'configuration')}: "
            f"{len(wanted) - len(left):,} stored, {partial:,} to resume, {len(left) - partial:,} new."
        )
        return left

    def execute(self, wanted: Sequence[Wanted], pause_at: float | None = None) -> None:
        store, jobs = self.store, list[TrainJob]()
        for run, path in wanted:
            plan(store, run, path, pilot=pause_at is not None)
        for path in dict.fromkeys(each.data_path for each in wanted):
            groups = ensembles([each.run for each in wanted if each.data_path == path], self.launch.on_gpu)
            jobs += [TrainJob(runs, path, pause_at, self.settings.force, self.settings.tensorboard) for runs in groups]
        self.launch(jobs, f"Pilots to {pause_at:.1%} of the schedule" if pause_at else "Training")
        for job in jobs:
            for run in job.runs:
                if (cause := store.run(run).failure()) or not job.is_stored(store, run):
                    self.failures[f"{run.id} ({run.label}, seed {run.seed})"] = cause or "its worker ended early"
        store.damage.clear()  # What is still damaged is found again.

    def conclude(self, runs: Sequence[Run]) -> None:
        for task in dict.fromkeys(run.task for run in runs):
            _show_results(self.store, [run for run in runs if run.task == task])
            say(f"Results: {refresh_csv(self.store, task, 'train')}")
        say_damage(self.store, "It is left out until its command runs again.")

    def train(self, points: Sequence[Point]) -> list[Run]:
        wanted = self.wanted(points)
        left, runs = self.announce(wanted), [each.run for each in wanted]
        if not self.settings.dry_run:
            self.execute(left)
            self.conclude(runs)
        return runs
