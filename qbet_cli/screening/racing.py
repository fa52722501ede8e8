"""Racing: stop spending trials on configurations that are out of the top k."""

from collections.abc import Mapping

import numpy as np
from scipy.special import ndtri

FIRST_LOOK, MOST_LOOKS = 500, 12  # The last look, at a million trials, bounds the memory that a look takes.
RISK = 0.05
Z_95 = 1.959964


def looks(trials: int) -> list[int]:
    """The numbers of trials at which the race is judged: doubling, and then all."""
    return [FIRST_LOOK * 2**i for i in range(MOST_LOOKS) if FIRST_LOOK * 2**i < trials] + [trials]


def survivors(complexities: Mapping[str, np.ndarray], k: int, trials: int) -> list[str]:
    """Those that fewer than k others beat, on equal numbers of paired trials.

    One beats another if it is ahead, and their interval rules out that it is really behind by more
    than the 95% margin that all the trials would give. Each pair's `RISK` is split over the looks (Bonferroni).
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
    sd = np.sqrt(np.maximum(spread[:, None] + spread - 2 * covariance, 0))
    z = -ndtri(RISK / max(1, len(looks(trials)) - 1))
    margin = sd * max(0, z / count**0.5 - Z_95 / trials**0.5)
    beaten_by = ((sums[:, None] - sums) / count > margin).sum(1)  # Lower complexity is higher AUC.
    return [key for key, beaten in zip(keys, beaten_by, strict=True) if beaten < k]
