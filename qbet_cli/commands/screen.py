"""qbet screen"""

from qbet_cli.commands.terminal import Terminal, say, say_failures, show_table
from qbet_cli.config.labels import labels_of
from qbet_cli.config.settings import MOSTLY_CONSTANT
from qbet_cli.store.columns import BACKEND, PROBE, comparable, described
from qbet_cli.store.rows import ScreenRow, by_rank
from qbet_cli.study.context import Context
from qbet_cli.study.request import Request
from qbet_cli.study.screening import FinishedSweep, screen


def _cells(rank: int, row: ScreenRow, label: str, with_ridge: bool) -> dict[str, object]:
    scores = row.scores
    cells: dict[str, object] = {"#": rank, "id": row.spec.id, "configuration": label}
    if row.race:
        cells["trials"] = scores.trials
    if with_ridge:
        cells["ridge"] = None if scores.ridge is None else f"{scores.ridge:.4f}"
    return cells | {
        "AUC": f"{scores.auc:.2f} ± {scores.auc_se:.2f}",
        "tie": "=" if scores.ties_leader else "",
        "EXP": f"{scores.exp:.4f}",
        "constant": f"{scores.constant:.1%}",
        "AUC if not": None if scores.auc_nonconstant is None else f"{scores.auc_nonconstant:.2f}",
        "attention": scores.attention_params,
        "total": scores.total_params,
    }


def _show_group(rows: list[ScreenRow]) -> None:
    specs = [row.spec for row in rows]
    labels = labels_of(specs)
    ridged = sorted((row for row in rows if row.scores.ridge is not None), key=lambda row: -(row.scores.ridge or 0))
    lines = [_cells(rank, row, labels[row.spec.id], bool(ridged)) for rank, row in enumerate(rows, 1)]
    say(f"\n{specs[0].task}: {described(specs, (*PROBE, *BACKEND, 'seed'))}")
    show_table(list(lines[0]), [list(line.values()) for line in lines])
    if len(ridged) > 1:
        best = ", ".join(labels[row.spec.id] for row in ridged[:3])
        say(f"Best by ridge: {best}. To train by it: qbet train top_k=3 rank_by=ridge")
    flagged = sum(row.scores.constant > MOSTLY_CONSTANT for row in rows)
    if flagged:
        say(f"{flagged} are over {MOSTLY_CONSTANT:.0%} constant: their AUC is high because they ignore their input.")


def _show(sweep: FinishedSweep) -> None:
    for group in comparable(sweep.rows, lambda row: row.spec):
        _show_group(sorted(group, key=by_rank))
    say("\n= cannot be told from the leader. `AUC if not`: of the non-constant tables. Last two: parameters.")
    if sweep.record.race and sweep.rows:
        spent, shared = sum(row.scores.trials for row in sweep.rows), min(row.scores.exp_trials for row in sweep.rows)
        share = spent / len(sweep.rows) / sweep.record.trials
        say(f"Racing spent {spent:,} trials, {share:.0%} of a full sweep. EXP is at {shared:,} trials.")
    say(f"Sweep {sweep.record.title}: {sweep.csv}")


def run(request: Request) -> int:
    failures: dict[str, str] = {}
    for sweep in screen(Context(request, Terminal())):
        _show(sweep)
        failures |= sweep.failures
    return say_failures(failures)
