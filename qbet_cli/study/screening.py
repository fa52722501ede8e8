"""`screen`: the sweeps that a request means, and carrying them out."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from qbet_cli.config.limits import check_trials
from qbet_cli.store.records import SweepRecord
from qbet_cli.store.rows import ScreenRow
from qbet_cli.study.context import Context
from qbet_cli.study.listener import counted
from qbet_cli.study.points import Point

if TYPE_CHECKING:
    from qbet_cli.screening.sweep import Sweep


@dataclass(frozen=True)
class FinishedSweep:
    record: SweepRecord
    rows: list[ScreenRow]
    csv: Path

    @property
    def failures(self) -> dict[str, str]:
        failed = [spec for spec in self.record.specs if spec.id in self.record.failures]
        return {f"{spec.id} ({spec.label})": self.record.failures[spec.id] for spec in failed}


def announce(context: Context, sweep: "Sweep") -> None:
    configurations = len(sweep.costs)
    gaps = sweep.missing(sweep.specs, sweep.trials).values()
    new, whole = sum(len(gap) for own in gaps for gap in own), sum(not own for own in gaps)
    context.note_damage("It will be recomputed.")
    to_run = f"up to {counted(new, 'trial')}" if sweep.race else counted(new, "trial")
    context.listener.note(
        f"{sweep.task}: {counted(configurations, 'configuration')} x {sweep.trials:,} trials. "
        f"{whole:,} stored, {configurations - whole:,} new or partial: {to_run} to run."
    )


def execute(context: Context, sweep: "Sweep") -> FinishedSweep:
    from qbet_cli.store.tables import refresh_csv

    for spec in sweep.specs:
        context.currency.begin_screening(spec)
    record = sweep.run(context.launch, context.launch.workers, context.launch.device)
    context.note_damage("It was recomputed.")
    refresh_csv(context.store, sweep.task)
    context.note_damage("It is left out until its command runs again.")
    return FinishedSweep(record, context.store.rows_of(record), context.store.root / sweep.task / "screen.csv")


def sweeps_of(context: Context, points: list[Point]) -> list["Sweep"]:
    """One for each task and number of trials."""
    groups: dict[tuple[str, int], dict[str, Point]] = {}
    for point in points:
        check_trials(point.settings.trials, point.probe.n_bits)
        group = groups.setdefault((point.settings.task.name, point.settings.trials), {})
        group.setdefault(point.screening().id, point)
    context.request.note_duplicates(len(points) - sum(map(len, groups.values())))

    from qbet_cli.screening.sweep import Sweep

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
    context.launch  # noqa: B018  A wrong device or launcher is refused now, in a dry run too.
    for sweep in sweeps:
        announce(context, sweep)
    context.note_skipped()
    return [] if context.settings.dry_run else [execute(context, sweep) for sweep in sweeps]
