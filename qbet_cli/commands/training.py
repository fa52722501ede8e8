"""Carrying out a list of runs, and showing how they ended."""

from collections.abc import Iterable, Sequence
from statistics import fmean, stdev
from typing import NamedTuple

from qbet_cli.commands.launching import Launcher
from qbet_cli.commands.terminal import counted, say, say_damage, show_table
from qbet_cli.config.settings import Point
from qbet_cli.config.specs import Run
from qbet_cli.store.columns import columns, varying
from qbet_cli.store.results import Store
from qbet_cli.store.tables import refresh_csv
from qbet_cli.tasks import kind_of
from qbet_cli.training.jobs import TrainJob, check_trainable, ensembles, load_data, plan


class Wanted(NamedTuple):
    run: Run
    data_path: str | None


def runs_of(points: Sequence[Point], said: set[str]) -> list[Wanted]:
    """Reads the data, since its contents are part of each run's id. `said` holds the data already described."""
    for point in points:
        check_trainable(point.runs("")[0])
    wanted: dict[str, Wanted] = {}
    for point in sorted(points, key=lambda point: (point.options.model_dump_json(), point.settings.data or "")):
        settings = point.settings
        data = load_data(settings.task.kind, point.options.model_dump(mode="json"), settings.data)
        if data.notes and data.digest not in said:
            said.add(data.digest)
            say(f"{settings.task.name}: " + "\n".join(data.notes))
        wanted |= {run.id: Wanted(run, settings.data) for run in point.runs(data.digest)}
    return list(wanted.values())


def announce(store: Store, wanted: Sequence[Wanted], force: bool) -> list[Wanted]:
    """Say what is stored, and return the rest."""
    left = [each for each in wanted if force or not store.finished(each.run)]
    partial = 0 if force else sum(store.run(each.run).arrays("checkpoint") is not None for each in left)
    say_damage(store, "It will be recomputed.")
    configurations = len({each.run.but(seed=0).id for each in wanted})
    say(
        f"{counted(len(wanted), 'run')} of {counted(configurations, 'configuration')}: "
        f"{len(wanted) - len(left):,} stored, {partial:,} to resume, {len(left) - partial:,} new."
    )
    return left


def execute(store: Store, wanted: Sequence[Wanted], launch: Launcher, pause_at: float | None = None) -> None:
    jobs: list[TrainJob] = []
    for run, path in wanted:
        plan(store, run, path, pilot=pause_at is not None)
    for path in dict.fromkeys(each.data_path for each in wanted):
        groups = ensembles([each.run for each in wanted if each.data_path == path], launch.on_gpu)
        jobs += [TrainJob(runs, path, pause_at, launch.settings.force, launch.settings.tensorboard) for runs in groups]
    launch(jobs, f"Pilots to {pause_at:.1%} of the schedule" if pause_at else "Training")
    store.damage.clear()  # What is still damaged is found again.


def refresh(store: Store, wanted: Iterable[Wanted]) -> None:
    for task in dict.fromkeys(each.run.task for each in wanted):
        say(f"Results: {refresh_csv(store, task, 'train')}")
    say_damage(store, "It is left out until its command runs again.")


def failures_of(store: Store, runs: Iterable[Run]) -> dict[str, str]:
    unfinished = (run for run in runs if store.run(run).record("result") is None)
    return {
        f"{run.id} ({run.label}, seed {run.seed})": store.run(run).failure() or "its worker ended early"
        for run in unfinished
    }


def _mean_and_sd(values: list[float], percent: bool) -> str:
    digits = 2 if percent else 4
    if len(values) < 2:
        return "".join(f"{value:.{digits}f}" for value in values)
    return f"{fmean(values):.{digits}f} ± {stdev(values):.{digits}f}"


def show_results(store: Store, runs: Sequence[Run]) -> None:
    for task in dict.fromkeys(run.task for run in runs):
        groups: dict[str, list[Run]] = {}
        for run in runs:
            if run.task == task:
                groups.setdefault(run.but(seed=0).id, []).append(run)
        firsts = [columns(group[0]) for group in groups.values()]
        kind = kind_of(next(iter(groups.values()))[0].kind)
        shown = varying(firsts, (key for key in firsts[0] if key not in ("id", "config", "seed", "data_id")))
        shown = shown or varying(firsts, ["data_id"])
        rows = []
        for first, group in zip(firsts, groups.values(), strict=True):
            done = [record["metrics"] for run in group if (record := store.run(run).record("result"))]
            means = [
                _mean_and_sd([each[name] for each in done], not name.endswith(("loss", "mse"))) for name in kind.metrics
            ]
            rows.append(
                [first["config"], first["label"], *(first[key] for key in shown), f"{len(done)}/{len(group)}", *means]
            )
        say(f"\n{task}: mean ± sd over the seeds that finished")
        show_table(["config", "configuration", *shown, "seeds", *kind.metrics], rows)
