"""The tables of docs/selection.md."""

from collections.abc import Iterator, Sequence
from random import Random
from statistics import fmean

import numpy as np
from curves import Curves
from rivals import SELECTORS, Replay
from scipy import stats
from spaces import FIRST, SECOND

from qbet_cli.report.statistics import rank_correlations
from qbet_cli.study.contest import USUAL_BUDGET
from qbet_cli.training.halving import Entrant

_REPLAYS, _KEPT_SHARE = 100, 0.8


def _all_seeds(curves: Curves) -> list[int]:
    return curves.splits[0].seen + curves.splits[0].unseen


def _elsewhere(own: Curves, studies: Sequence[Curves]) -> dict[Entrant, float]:
    places: dict[Entrant, list[float]] = {}
    for other in (each for each in studies if each is not own):
        entrants = other.entrants(list(other.scored))
        ranks = stats.rankdata([other.mean(entrant, _all_seeds(other)) for entrant in entrants]) / len(entrants)
        for entrant, rank in zip(entrants, ranks, strict=True):
            places.setdefault(entrant._replace(design=other.alias[entrant.design]), []).append(rank)
    return {entrant: fmean(ranks) for entrant, ranks in places.items()}


def _regrets(replay: Replay) -> dict[str, float]:
    """How far each selector's choice is below the best design and rate, on the seeds that it did not see."""
    curves, (seen, unseen) = replay.curves, replay.split
    best = max(curves.mean(entrant, unseen) for entrant in curves.entrants(replay.designs))
    finalists = {name: selector(replay) for name, selector in SELECTORS.items()}
    return {name: best - curves.mean(curves.best(own, seen), unseen) for name, own in finalists.items() if own}


def regrets(curves: Curves, studies: Sequence[Curves], budget: float) -> tuple[dict[str, float], list[float], float]:
    """Each selector's mean over the splits of the seeds; `select`'s on random parts of the space; and its cost."""
    designs, elsewhere, chance = list(curves.scored), _elsewhere(curves, studies), Random(0)
    splits = [curves.splits[number % len(curves.splits)] for number in range(_REPLAYS)]
    replays = [Replay(curves, designs, split, budget, elsewhere, chance) for split in splits]
    whole = [_regrets(replay) for replay in replays]
    parts = [chance.sample(designs, round(_KEPT_SHARE * len(designs))) for _ in splits]
    spread = [
        _regrets(Replay(curves, *pair, budget, {}, chance))["`select`"] for pair in zip(parts, splits, strict=True)
    ]
    means = {name: fmean(each[name] for each in whole) for name in whole[0]}
    return means, spread, replays[0].cost / len(designs) / len(splits[0].seen)


def _paired(found: Sequence[dict[str, float]], name: str) -> str:
    gaps = [each[name] - each["`select`"] for each in found if name in each]
    half = stats.t.ppf(0.975, len(gaps) - 1) * stats.sem(gaps)
    return f"{fmean(gaps):+.2f} ({fmean(gaps) - half:+.2f} to {fmean(gaps) + half:+.2f})"


def _line(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def regret_table(group: Sequence[Curves], studies: Sequence[Curves], budget: float) -> Iterator[str]:
    yield _line(["Study", "Spent", *SELECTORS])
    yield "|---" * (len(SELECTORS) + 2) + "|"
    found = []
    for curves in group:
        means, spread, cost = regrets(curves, studies, budget)
        cells = [f"{means[name]:.2f}" if name in means else "" for name in SELECTORS]
        cells[0] += " ({:.1f} to {:.1f})".format(*np.percentile(spread, [2.5, 97.5]))
        yield _line([curves.name, f"{cost:.2f}", *cells])
        found.append(means)
    yield _line(["Mean", "", *(f"{fmean(each[name] for each in found if name in each):.2f}" for name in SELECTORS)])
    yield _line(["Less `select`", "", "", *(_paired(found, name) for name in list(SELECTORS)[1:])])


def score_table(group: Sequence[Curves]) -> Iterator[str]:
    yield _line(["Study", "Designs", "AUC", "`ridge`"])
    yield "|---|---|---|---|"
    found: dict[str, list[float]] = {"auc": [], "ridge": []}
    for curves in group:
        trained = np.array([curves.mean(Entrant(design, "usual"), _all_seeds(curves)) for design in curves.scored])
        scores = {"auc": list(curves.auc.values()), "ridge": [each.ridge for each in curves.scored.values()]}
        rhos = {name: rank_correlations(np.array(x), trained)[0] for name, x in scores.items() if None not in x}
        yield _line([curves.name, str(len(trained)), *(str(rhos.get(name, "")) for name in scores)])
        for name, rho in rhos.items() if "ridge" in rhos else ():
            found[name].append(rho.value)
    yield _line(["Mean, with labels", "", *(f"{fmean(values):.2f}" for values in found.values())])


def tables() -> Iterator[str]:
    groups = {"First": [Curves(name) for name in FIRST], "Second": [Curves(name) for name in SECOND]}
    studies = [curves for group in groups.values() for curves in group]
    for name, group in groups.items():
        yield from (f"{name} group: Spearman", "", *score_table(group), "")
        for budget in (0.2, USUAL_BUDGET):
            yield from (f"{name} group: regret at budget={budget}", "", *regret_table(group, studies, budget), "")
