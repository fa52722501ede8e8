"""How well a score predicts a metric. Higher is better in both."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special

MIN_POINTS = 5  # below this, no correlation is printed
PERMUTED_POINTS = 15
RESAMPLES = 2000
_TIE_BREAKS = 200


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.2f} ({self.low:.2f} to {self.high:.2f})"


def can_correlate(x: np.ndarray, y: np.ndarray) -> bool:
    return len(x) >= MIN_POINTS and bool(np.ptp(x) > 0 and np.ptp(y) > 0)


def _correlations(x: np.ndarray, y: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Spearman's ρ and Kendall's τ-b for each row of `counts`, which says how often each point is taken."""
    sx, sy = (np.sign(each[:, None] - each) for each in (x, y))
    rx, ry = counts @ sx, counts @ sy  # twice the centred ranks, negated

    def pairs(matrix: np.ndarray) -> np.ndarray:
        return (counts @ matrix * counts).sum(1)

    with np.errstate(invalid="ignore"):
        spearman = (counts * rx * ry).sum(1) / np.sqrt((counts * rx**2).sum(1) * (counts * ry**2).sum(1))
        return spearman, pairs(sx * sy) / np.sqrt(pairs(abs(sx)) * pairs(abs(sy)))


def spearman(x: np.ndarray, y: np.ndarray) -> float:
    return float(np.clip(_correlations(x, y, np.ones((1, len(x))))[0][0], -1, 1))


def spearman_p(x: np.ndarray, y: np.ndarray) -> float:
    """Two-sided. The t approximation is too low on few points, so there it comes from permutations."""
    if len(x) > PERMUTED_POINTS:
        return float(special.betainc((len(x) - 2) / 2, 0.5, 1 - spearman(x, y) ** 2))
    from scipy import stats

    centred = stats.rankdata(y) - (len(y) + 1) / 2

    def covariance(ranks: np.ndarray, axis: int) -> np.ndarray:
        return (ranks * centred).sum(axis)

    test = stats.permutation_test(
        (stats.rankdata(x),), covariance, permutation_type="pairings", vectorized=True, n_resamples=9999, random_state=0
    )
    return float(test.pvalue)


def rank_correlations(x: np.ndarray, y: np.ndarray) -> tuple[Interval, Interval]:
    """Spearman's and Kendall's, with 95% percentile intervals from resampling the configurations."""
    counts = np.random.default_rng(0).multinomial(len(x), np.full(len(x), 1 / len(x)), RESAMPLES)
    found = _correlations(x, y, np.vstack([np.ones(len(x)), counts]))
    rho, tau = (Interval(each[0], *np.nanpercentile(each[1:], [2.5, 97.5])) for each in found)
    return rho, tau


@dataclass(frozen=True)
class Picking:
    precision: float  # the share of the k picks that are among the k best
    regret: float  # the best metric, less the best among the picks


def picking(score: np.ndarray, metric: np.ndarray, k: int) -> Picking:
    """Averaged over random ways to break ties in the score."""
    noise = np.random.default_rng(0).random((_TIE_BREAKS, len(score)))
    picked = metric[np.lexsort((noise, np.broadcast_to(-score, noise.shape)))[:, :k]]
    return Picking(float((picked >= np.sort(metric)[-k]).mean()), float((metric.max() - picked.max(1)).mean()))


def random_picking(metric: np.ndarray, k: int) -> Picking:
    """Exactly: the i-th worst is the best of k random picks with chance C(i - 1, k - 1) / C(n, k)."""
    ordered = np.sort(metric)
    chances = special.comb(np.arange(len(metric)), k - 1) / special.comb(len(metric), k)
    return Picking(float((metric >= ordered[-k]).mean()), float((ordered[-1] - ordered) @ chances))


def explained(levels: Sequence[Any], values: np.ndarray) -> float | None:
    """The share of variance that the levels explain, less what that many levels explain by chance."""
    groups = [values[[each == level for each in levels]] for level in set(levels)]
    if not 1 < len(groups) < len(values) or np.ptp(values) == 0:
        return None
    within = sum(len(group) * group.var() for group in groups) / (len(values) - len(groups))
    return max(0.0, float(1 - within / values.var(ddof=1)))
