"""qbet screen"""

from typing import TYPE_CHECKING

from qbet_cli.commands.request import Request
from qbet_cli.commands.terminal import counted, say, say_damage, say_failures, say_skipped, show_table
from qbet_cli.config.limits import check_trials
from qbet_cli.config.settings import MOSTLY_CONSTANT, Point
from qbet_cli.store.columns import BACKEND, PROBE, Row, by_rank, described, grouped
from qbet_cli.store.results import Record, Store

if TYPE_CHECKING:
    from qbet_cli.commands.launching import Launcher
    from qbet_cli.screening.sweep import Sweep


def _scores(row: Row) -> list[object]:
    return [
        f"{row['auc']:.2f} ± {row['auc_se']:.2f}",
        "=" * row["ties_leader"],
        f"{row['exp']:.4f}",
        f"{row['constant']:.1%}",
        None if row["auc_nonconstant"] is None else f"{row['auc_nonconstant']:.2f}",
        row["attention_params"],
        row["total_params"],
    ]


def _show(record: Record) -> None:
    from qbet_cli.store.tables import sweep_rows

    scored = {row["id"]: row for row in sweep_rows(record)}
    for group in grouped(scored.values(), (*PROBE, "seed")):
        rows = sorted(group, key=by_rank)
        say(f"\n{record['task']}: {described(rows, (*PROBE, *BACKEND, 'seed'))}")
        sizes = [key for key in ("width", "depth") if record["kind"] != "xor" and len({row[key] for row in rows}) > 1]
        sizes += ["trials"] * bool(record["race"])
        headers = [
            "#",
            "id",
            "configuration",
            *sizes,
            "AUC",
            "tie",
            "EXP",
            "constant",
            "AUC if not",
            "attention",
            "total",
        ]
        cells = (
            [rank, row["id"], row["label"], *map(row.get, sizes), *_scores(row)] for rank, row in enumerate(rows, 1)
        )
        show_table(headers, cells)
        if flagged := sum(row["constant"] > MOSTLY_CONSTANT for row in rows):
            say(
                f"{flagged} are over {MOSTLY_CONSTANT:.0%} constant: their AUC is high because they ignore their input."
            )
    say(
        "\n= ties with the leader (95%, trial by trial). `AUC if not`: of the non-constant tables. "
        "Last two: parameters."
    )
    if record["race"] and scored:
        spent, shared = (
            sum(row["trials"] for row in scored.values()),
            min(row["exp_trials"] for row in scored.values()),
        )
        say(
            f"Racing spent {spent:,} trials, "
            f"{spent / len(scored) / record['trials']:.0%} of a full sweep. EXP is at {shared:,} trials."
        )


def announce(sweep: "Sweep", force: bool) -> None:
    total = len(sweep.costs) * sweep.trials
    gaps = sweep.missing(sweep.specs, sweep.trials)
    new = total if force else sum(len(gap) for each in gaps.values() for gap in each)
    whole = 0 if force else sum(not each for each in gaps.values())
    say_damage(sweep.store, "It will be recomputed.")
    say(
        f"{sweep.task}: {counted(len(sweep.specs), 'configuration')} x {sweep.trials:,} trials. {whole:,} stored, "
        f"{len(sweep.specs) - whole:,} new or partial: {'up to ' * bool(sweep.race)}{counted(new, 'trial')} to run."
    )


def execute(sweep: "Sweep", launch: "Launcher", force: bool) -> Record:
    from qbet_cli.store.tables import refresh_csv

    record = sweep.run(launch, launch.workers, force, launch.device)
    say_damage(sweep.store, "It was recomputed.")
    refresh_csv(sweep.store, sweep.task, "screen")
    say_damage(sweep.store, "It is left out until its command runs again.")
    return record


def failures_of(sweep: "Sweep") -> dict[str, str]:
    return {f"{spec.id} ({spec.label})": sweep.failures[spec.id] for spec in sweep.specs if spec.id in sweep.failures}


def run(request: Request) -> int:
    points = request.points("space", "screen_space")
    settings, store = points[0].settings, Store(points[0].settings.output_dir)
    groups: dict[tuple[str, int], dict[str, Point]] = {}
    for point in points:
        check_trials(point.settings.trials, point.probe.n_bits)
        groups.setdefault((point.settings.task.name, point.settings.trials), {}).setdefault(point.screening().id, point)
    request.note_duplicates(len(points) - sum(map(len, groups.values())))

    from qbet_cli.commands.launching import Launcher
    from qbet_cli.screening.sweep import Sweep

    launch, sweeps = Launcher(request, settings, store), []
    for (_, trials), group in groups.items():
        first, specs = next(iter(group.values())), [point.screening() for point in group.values()]
        options = first.options.model_dump(mode="json")
        sweeps.append(
            Sweep(
                store,
                first.settings.task.kind,
                specs,
                options,
                trials,
                settings.race,
                settings.name,
                settings.circuit_scores,
            )
        )
        announce(sweeps[-1], settings.force)
    say_skipped(request.skipped)
    if settings.dry_run:
        return 0
    for sweep in sweeps:
        _show(execute(sweep, launch, settings.force))
        say(f"Sweep {sweep.name or sweep.id}: {store.root / sweep.task / 'screen.csv'}")
    return say_failures({what: why for sweep in sweeps for what, why in failures_of(sweep).items()})
