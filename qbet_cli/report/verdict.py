"""Did the screen predict the result? In plain words, with the figures behind them."""

from collections.abc import Iterator, Sequence

import numpy as np

from qbet_cli.config.settings import MOSTLY_CONSTANT, RANKINGS
from qbet_cli.report import statistics
from qbet_cli.report.groups import Trained
from qbet_cli.report.statistics import MIN_POINTS
from qbet_cli.store.columns import Row

ENOUGH_POINTS = 10  # below this, a bootstrap interval is too narrow to trust
WIDE_ENOUGH = 0.5  # of the ranking


def values(rows: Sequence[Row], column: str) -> np.ndarray:
    return np.array([row[column] for row in rows], float)


def merits(rows: Sequence[Row], score: str) -> np.ndarray:
    """A score, turned so that higher ranks first."""
    return values(rows, score) * (1 if RANKINGS.get(score, True) else -1)


def picks_judged(count: int, top_k: int) -> int:
    """The k of precision@k: at most a third, or any way of picking would look good."""
    return max(1, min(top_k, count // 3))


def clusters(rows: Sequence[Row]) -> dict[str, list[Row]]:
    """Hybrids by encoding and value measurement, the two axes that split their AUC."""
    found: dict[str, list[Row]] = {}
    for row in rows:
        if row["encoding"]:
            found.setdefault(f"{row['encoding']} with {row['measurement']}", []).append(row)
    return found


def _doubts(group: Trained, rows: list[Row], score: str) -> Iterator[str]:
    assert group.screened
    metric = group.kind.headline
    if len(rows) < ENOUGH_POINTS:
        yield f"{len(rows)} trained configurations are too few to tell; train at least {ENOUGH_POINTS}"
    everyone = merits([row for row in group.screened.rows if row.get(score) is not None], score)
    covered = np.mean((everyone >= merits(rows, score).min()) & (everyone <= merits(rows, score).max()))
    if covered < WIDE_ENOUGH:
        yield (
            f"the trained set is too narrow to tell, as it spans {covered:.0%} of the ranking; "
            "add controls= or bottom_k="
        )
    noise = [row[f"{metric}_sd"] ** 2 / len(row["done"]) for row in rows if row[f"{metric}_sd"] is not None]
    if noise and values(rows, metric).var(ddof=1) <= np.mean(noise):
        yield "the configurations differ by no more than their seeds do, which is too narrow a spread to tell"


def _prediction(group: Trained, score: str, top_k: int) -> Iterator[str]:
    rows, metric = group.scored_by(score), group.kind.headline
    name = score.upper() if score in ("auc", "exp") else score
    x, y = merits(rows, score), values(rows, metric)
    if len(rows) < MIN_POINTS:
        yield (
            f"Cannot tell whether {name} predicts {metric}: too few points. {len(rows)} configurations have both, "
            f"and a correlation needs {MIN_POINTS}. Run `qbet train top_k=10` after `qbet screen -m`."
        )
        return
    if not statistics.can_correlate(x, y):
        yield f"Cannot tell whether {name} predicts {metric}: one of them is the same for every configuration."
        return
    rho, tau = statistics.rank_correlations(x, y)
    if doubts := list(_doubts(group, rows, score)):
        yield f"Cannot tell whether {name} predicts {metric}: {'. Also, '.join(doubts)}."
    elif rho.low > 0:
        yield f"The ranking held: {name} predicted {metric} here."
    elif rho.high < 0:
        yield f"The ranking was inverted: what {name} ranked higher reached a lower {metric} here."
    else:
        yield f"No evidence that {name} predicted {metric} here: Spearman's interval holds zero."
    yield f"Over {len(rows)} configurations, Spearman is {rho} and Kendall {tau}, with 95% bootstrap intervals."
    k = picks_judged(len(rows), top_k)
    ours, chance = statistics.picking(x, y, k), statistics.random_picking(y, k)
    size = statistics.picking(merits(rows, "total_params"), y, k)
    yield (
        f"Picking {k} of these by {name} gives precision {ours.precision:.2f} and regret {ours.regret:.2f} points. "
        f"At random: {chance.precision:.2f} and {chance.regret:.2f}. "
        f"By most parameters: {size.precision:.2f} and {size.regret:.2f}."
    )
    within = {label: (merits(own, score), values(own, metric)) for label, own in clusters(rows).items()}
    usable = [
        f"{label}, {statistics.rank_correlations(*pair)[0]} over {len(pair[0])}"
        for label, pair in within.items()
        if statistics.can_correlate(*pair)
    ]
    yield (
        f"Spearman within clusters: {'; '.join(usable)}."
        if usable
        else f"No cluster has the {MIN_POINTS} trained configurations that its own correlation needs."
    )


def _hybrid_against_classical(group: Trained) -> Iterator[str]:
    sound, metric = [row for row in group.configs if not row["failed"]], group.kind.headline
    hybrids, classical = ([row for row in sound if row["qubits"]], [row for row in sound if row["qsam"] == "classical"])
    if not (hybrids and classical):
        return
    best, base = hybrids[0], classical[0]
    text = (
        f"The best hybrid on validation, {best['label']}, has {metric} {best[metric]:.2f}; "
        f"the classical model has {base[metric]:.2f}."
    )
    gap = statistics.difference(*([run[metric] for run in row["done"]] for row in (best, base)))
    if gap is None:
        text += " With one seed, the difference cannot be told from seed noise."
    elif gap.low <= 0 <= gap.high:
        text += f" The difference, {gap}, is within seed noise."
    else:
        text += f" The {'hybrid' if gap.value > 0 else 'classical model'} is ahead by more than seed noise: {gap}."
    tried = {row["config"] for row in hybrids}.union(group.halving["spent"] if group.halving else ()) - {base["config"]}
    if len(tried) > 1 and best[metric] > base[metric]:
        text += f" The hybrids had {len(tried)} tries and the classical model one, which favours them."
    yield text


def _halving(group: Trained) -> Iterator[str]:
    if not (group.halving and group.halving["spent"]):
        return
    spent, kept, metric = group.halving["spent"], group.halving["kept"], group.kind.headline
    text = f"Halving kept {len(kept)} of {len(spent)} candidates. Its rounds cost {sum(spent.values()):.1f} full runs."
    if len(rows := [row for row in group.configs if row["config"] in spent]) == len(spent):
        regret = values(rows, metric).max() - max(row[metric] for row in rows if row["config"] in kept)
        text += f" All were also trained in full: its regret is {regret:.2f} points."
    yield text


def constant_warning(rows: Sequence[Row]) -> list[str]:
    flagged = [row["label"] for row in rows if row["constant"] > MOSTLY_CONSTANT]
    if not flagged:
        return []
    names = ", ".join(flagged if len(flagged) <= 5 else [*flagged[:5], f"and {len(flagged) - 5} more"])
    return [f"Over {MOSTLY_CONSTANT:.0%} constant, so their AUC is high only because they ignore their input: {names}."]


def verdict(group: Trained, score: str, top_k: int) -> list[str]:
    """The answer first."""
    lines = [*_prediction(group, score, top_k), *_hybrid_against_classical(group), *_halving(group)]
    if failed := [row["label"] for row in group.everything if row["failed"]]:
        lines.append(f"With a failed seed, and so not eligible as the best: {', '.join(failed)}.")
    return lines + constant_warning(group.screened.rows if group.screened else [])
