"""Racing: stop spending trials on configurations that are out of the top k."""

from collections.abc import Mapping

import numpy as np
from scipy.special import ndtri

FIRST_LOOK, MOST_LOOKS = 500, 12  # The last look, at a million trials, bounds the memory that a look takes.
RISK = 0.05


def looks(trials: int) -> list[int]:
    """The numbers of trials at which the race is judged: doubling, and then all."""
    return [FIRST_LOOK * 2**i for i in range(MOST_LOOKS) if FIRST_LOOK * 2**i < trials] + [trials]


def survivors(complexities: Mapping[str, np.ndarray], k: int, trials: int, entrants: int) -> list[str]:
    """Those that fewer than k others beat for certain, on equal numbers of paired trials.

    One of the true top k is dropped only if it seems beaten by one of the `entrants - k` that
    are worse. So `RISK` is split over those pairs and over the looks (Bonferroni).
    """
    keys = list(complexities)
    if len(keys) <= k:
        return keys
    count = len(complexities[keys[0]])
    sums, products = np.zeros(len(keys)), np.zeros((len(keys), len(keys)))
    for start in range(0, count, 2**16):
        values = np.stack([complexities[key][start : start + 2**16] for key in keys], dtype=np.float64)
        sums, products = sums + values.sum(1), products + values @ values.T
    covariance = (products - np.outer(sums, sums) / count) / (count - 1)
    spread = np.diag(covariance)
    error = np.sqrt(np.maximum(spread[:, None] + spread - 2 * covariance, 0) / count)
    z = -ndtri(RISK / (max(1, len(looks(trials)) - 1) * k * (entrants - k)))
    beaten_by = ((sums[:, None] - sums) / count > z * error).sum(1)  # Lower complexity is higher AUC.
    return [key for key, beaten in zip(keys, beaten_by, strict=True) if beaten < k]
