"""Did the screen predict the result? In plain words, with the figures behind them."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from qbet_cli.config.settings import MOSTLY_CONSTANT, RANKINGS
from qbet_cli.report import statistics
from qbet_cli.report.groups import Design, ScreeningGroup, TrainingGroup
from qbet_cli.report.statistics import MIN_POINTS
from qbet_cli.store.rows import ScreenRow

ENOUGH_POINTS = 10  # below this, a bootstrap interval is too narrow to trust
WIDE_ENOUGH = 0.5  # of the ranking


def means(designs: Sequence[Design], metric: str) -> np.ndarray:
    return np.array([design.seeds.mean(metric) for design in designs], float)


def scores(rows: Sequence[Design] | Sequence[ScreenRow], name: str) -> np.ndarray:
    return np.array([row.score(name) for row in rows], float)


def merits(rows: Sequence[Design] | Sequence[ScreenRow], name: str) -> np.ndarray:
    """A score, turned so that higher ranks first."""
    return scores(rows, name) if RANKINGS[name] else -scores(rows, name)


def score_title(name: str) -> str:
    return name.upper() if name in ("auc", "exp") else name


def picks_judged(count: int, top_k: int) -> int:
    """The k of precision@k: at most a third, or any way of picking would look good."""
    return max(1, min(top_k, count // 3))


def families(designs: Sequence[Design]) -> dict[str, list[Design]]:
    found: dict[str, list[Design]] = {}
    for design in designs:
        found.setdefault(design.seeds.spec.model.family, []).append(design)
    return found


def _doubts(screening: ScreeningGroup, designs: list[Design], score: str, metric: str) -> Iterator[str]:
    if len(designs) < ENOUGH_POINTS:
        yield f"{len(designs)} trained configurations are too few to tell; train at least {ENOUGH_POINTS}"
    everyone, trained = (
        merits([row for row in screening.rows if row.score(score) is not None], score),
        merits(designs, score),
    )
    covered = np.mean((everyone >= trained.min()) & (everyone <= trained.max()))
    if covered < WIDE_ENOUGH:
        advice = "add controls= or bottom_k="
        yield f"the trained set is too narrow to tell, as it spans {covered:.0%} of the ranking; {advice}"
    sds = [(design.seeds.sd(metric), len(design.seeds.done)) for design in designs]
    noise = [sd**2 / count for sd, count in sds if sd is not None]
    if noise and means(designs, metric).var(ddof=1) <= np.mean(noise):
        yield "the configurations differ by no more than their seeds do, which is too narrow a spread to tell"


def _within_families(designs: list[Design], score: str, metric: str) -> str:
    found = []
    for family, own in families(designs).items():
        x, y = merits(own, score), means(own, metric)
        if statistics.can_correlate(x, y):
            found.append(f"{family}, {statistics.rank_correlations(x, y)[0]} over {len(own)}")
    if not found:
        return f"No family has the {MIN_POINTS} trained configurations that its own correlation needs."
    return f"Spearman within families: {'; '.join(found)}."


def prediction(group: TrainingGroup, score: str, top_k: int) -> Iterator[str]:
    designs, metric, name = group.correlated_by(score), group.options.headline, score_title(score)
    if len(designs) < MIN_POINTS and group.selected:
        yield (
            f"No correlation of {name} with {metric} is given: these designs were kept for how their pilots turned "
            "out, which would bias it. `qbet train top_k=10` trains a set that can be judged."
        )
        return
    if len(designs) < MIN_POINTS or group.screening is None:
        yield (
            f"Cannot tell whether {name} predicts {metric}: too few points. {len(designs)} configurations have both, "
            f"and a correlation needs {MIN_POINTS}. Run `qbet train top_k=10` after `qbet screen -m`."
        )
        return
    x, y = merits(designs, score), means(designs, metric)
    if not statistics.can_correlate(x, y):
        yield f"Cannot tell whether {name} predicts {metric}: one of them is the same for every configuration."
        return
    rho, tau = statistics.rank_correlations(x, y)
    doubts = list(_doubts(group.screening, designs, score, metric))
    if doubts:
        yield f"Cannot tell whether {name} predicts {metric}: {'. Also, '.join(doubts)}."
    elif rho.low > 0:
        yield f"The ranking held: {name} predicted {metric} here."
    elif rho.high < 0:
        yield f"The ranking was inverted: what {name} ranked higher reached a lower {metric} here."
    else:
        yield f"No evidence that {name} predicted {metric} here: Spearman's interval holds zero."
    yield f"Over {len(designs)} configurations, Spearman is {rho} and Kendall {tau}, with 95% bootstrap intervals."
    k = picks_judged(len(designs), top_k)
    ours, chance = statistics.picking(x, y, k), statistics.random_picking(y, k)
    size = statistics.picking(merits(designs, "total_params"), y, k)
    yield (
        f"Picking {k} of these by {name} gives precision {ours.precision:.2f} and regret {ours.regret:.2f} points. "
        f"At random: {chance.precision:.2f} and {chance.regret:.2f}. "
        f"By most parameters: {size.precision:.2f} and {size.regret:.2f}."
    )
    yield _within_families(designs, score, metric)


def _ranks_of_the_best(group: TrainingGroup) -> Iterator[str]:
    best = next((design for design in group.designs if design.seeds.hybrid), None)
    if best is None or group.screening is None:
        return
    places = []
    for name in ("auc", "ridge"):
        own, others = best.score(name), [row.score(name) for row in group.screening.rows if row.hybrid]
        if own is not None and len(others) > 1:
            ahead = sum(each is not None and each > own for each in others)
            places.append(f"{ahead + 1} of {len(others)} by {score_title(name)}")
    if places:
        yield f"Before training, the best hybrid ({best.label}) was number {', and '.join(places)}."


def _halving(group: TrainingGroup) -> Iterator[str]:
    if not (group.halving and group.halving.spent):
        return
    spent, kept, metric = group.halving.spent, group.halving.kept, group.options.headline
    text = f"Halving kept {len(kept)} of {len(spent)} candidates. Its rounds cost {sum(spent.values()):.1f} full runs."
    candidates = [design for design in group.designs if design.config in spent]
    if len(candidates) == len(spent) > len(kept):
        survivors = [design for design in candidates if design.config in kept]
        regret = means(candidates, metric).max() - means(survivors, metric).max()
        text += f" All were also trained in full: its regret is {regret:.2f} points."
    yield text


def constant_warning(screening: ScreeningGroup) -> list[str]:
    flagged = [screening.labels[row.spec.id] for row in screening.rows if row.scores.constant > MOSTLY_CONSTANT]
    if not flagged:
        return []
    names = ", ".join(flagged if len(flagged) <= 5 else [*flagged[:5], f"and {len(flagged) - 5} more"])
    return [f"Over {MOSTLY_CONSTANT:.0%} constant, so their AUC is high only because they ignore their input: {names}."]


def verdict(group: TrainingGroup, score: str, top_k: int) -> list[str]:
    """The finding first."""
    lines = list(prediction(group, score, top_k))
    if score != "ridge" and len(group.correlated_by("ridge")) >= MIN_POINTS:
        lines += islice(prediction(group, "ridge", top_k), 2)
    lines += _ranks_of_the_best(group)
    lines += _halving(group)
    failed = [design.label for design in group.everything if design.seeds.failures]
    if failed:
        lines.append(f"With a failed seed, and so not eligible as the best: {', '.join(failed)}.")
    return lines + (constant_warning(group.screening) if group.screening else [])
