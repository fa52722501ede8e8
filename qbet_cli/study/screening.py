"""`screen`: the sweeps that a request means, and carrying them out."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from qbet_cli.config.limits import check_trials
from qbet_cli.screening.sweep import Sweep
from qbet_cli.store.records import SweepRecord
from qbet_cli.store.rows import ScreenRow, ridge_in
from qbet_cli.study.context import Context
from qbet_cli.study.estimates import in_words, total_from_a_sample
from qbet_cli.study.listener import counted
from qbet_cli.study.points import Point


@dataclass(frozen=True)
class FinishedSweep:
    record: SweepRecord
    rows: list[ScreenRow]
    csv: Path

    @property
    def failures(self) -> dict[str, str]:
        failed = [spec for spec in self.record.specs if spec.id in self.record.failures]
        return {f"{spec.id} ({spec.label})": self.record.failures[spec.id] for spec in failed}


def announce(context: Context, sweep: Sweep) -> None:
    configurations = len(sweep.specs)
    check_memory(context, sweep)
    gaps = [] if sweep.finished else sweep.missing(sweep.specs, sweep.trials).values()
    new, whole = sum(len(gap) for own in gaps for gap in own), configurations - sum(map(bool, gaps))
    context.note_damage("It will be recomputed.")
    to_run = f"up to {counted(new, 'trial')}" if sweep.race else counted(new, "trial")
    context.listener.note(
        f"{sweep.task}: {counted(configurations, 'configuration')} x {sweep.trials:,} trials. "
        f"{whole:,} stored, {configurations - whole:,} new or partial: {to_run} to run."
    )


def check_memory(context: Context, sweep: Sweep) -> None:
    """A witness holds three trials at once, and each weight is drawn before it is used."""
    if sweep.finished:
        return

    from qbet_cli.models.memory import check_fits

    largest = max(sweep.specs, key=lambda spec: sweep.costs[spec.id].total_params)
    needed = 4 * 4 * sweep.costs[largest.id].total_params
    check_fits("Screening", largest.model, needed, context.launch.free_memory())


def seconds_of(context: Context, sweep: Sweep) -> float:
    """About how long the sweep will take; with `race=`, at most."""
    if sweep.finished:
        return 0.0

    from qbet_cli.models.machine import using_threads
    from qbet_cli.screening.timing import seconds_a_trial, seconds_for_ridge

    device, gaps = context.launch.local_device, sweep.missing(sweep.specs, sweep.trials)
    trials, alone = [sum(map(len, gaps[spec.id])) for spec in sweep.specs], len(sweep.specs) == 1
    with using_threads(context.settings.threads):
        seconds = total_from_a_sample(sweep.specs, trials, lambda spec: seconds_a_trial(spec, device, alone))
        lacking = sweep.ridge_job.lacking(context.store, sweep.force) if sweep.ridge else []
        if lacking:
            middle = [lacking[len(lacking) // 2]]
            seconds += total_from_a_sample(middle, [len(lacking)], partial(seconds_for_ridge, sweep.ridge_job, device))
    return seconds / (context.launch.workers if context.launch.remote else 1)


def execute(context: Context, sweep: Sweep) -> FinishedSweep:
    from qbet_cli.store.tables import refresh_csv

    record = sweep.finished
    if record:
        context.store.folder(sweep.task, "sweeps").save(sweep.id, record)  # That makes it the latest.
    else:
        from qbet_cli.screening.filling import Filling

        for spec in sweep.specs:
            context.currency.begin_screening(spec)
        record = Filling(sweep, context.launch, context.launch.workers).run(context.launch.device)
    context.note_damage("It was recomputed.")
    refresh_csv(context.store, sweep.task)
    context.note_damage("It is left out until its command runs again.")
    return FinishedSweep(record, context.store.rows_of(record), context.store.root / sweep.task / "screen.csv")


def sweeps_of(context: Context, points: list[Point]) -> list[Sweep]:
    """One for each task and number of trials."""
    groups: dict[tuple[str, int], dict[str, Point]] = {}
    for point in points:
        check_trials(point.settings.trials, point.probe.n_bits)
        group = groups.setdefault((point.settings.task.name, point.settings.trials), {})
        group.setdefault(point.screening().id, point)
    context.request.note_duplicates(len(points) - sum(map(len, groups.values())))

    sweeps = []
    for (task, trials), group in groups.items():
        first = next(iter(group.values()))
        settings = first.settings
        specs = context.currency.current_screenings(task, [point.screening() for point in group.values()])
        sweep = Sweep(
            context.store,
            settings.task.kind,
            specs,
            first.options,
            settings.data,
            trials,
            settings.race,
            settings.name,
            settings.circuit_scores,
            settings.ridge,
            settings.force,
        )
        sweeps.append(sweep)
    return sweeps


def screen(context: Context) -> list[FinishedSweep]:
    """Nothing, in a dry run."""
    sweeps = sweeps_of(context, context.request.points("space", "screen_space"))
    context.check_launcher()
    for sweep in sweeps:
        announce(context, sweep)
    context.note_skipped()
    if context.settings.dry_run:
        context.listener.note(in_words(sum(seconds_of(context, sweep) for sweep in sweeps), context))
        return []
    return [execute(context, sweep) for sweep in sweeps]


def stored_ridge(context: Context, sweep: Sweep) -> dict[str, float]:
    """By config, if the sweep has been run before."""
    record = context.store.folder(sweep.task, "sweeps").record(sweep.id, SweepRecord)
    return ridge_in(context.store.rows_of(record)) if record else {}
