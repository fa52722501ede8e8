"""AUC, EXP and the constant share of a set of truth tables."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from qbet_cli.complexity.lz76 import complexities, is_constant, words_of

# The upper end of the area, by n_bits. Up to 5 it is the largest complexity there is; above, it is
# the bound that follows from all phrases but the last being distinct.
TOP = {2: 6, 3: 15, 4: 30, 5: 55, 6: 132, 7: 252, 8: 496, 9: 945, 10: 1810}
TIE_RISK = 0.05


@dataclass(frozen=True)
class Scores:
    trials: int
    auc: float
    auc_se: float
    exp: float
    constant: float
    auc_nonconstant: float | None


def standard_error(values: np.ndarray) -> float:
    return float(values.std(ddof=1, dtype=np.float64) / np.sqrt(len(values)))


def expressivity(packed: np.ndarray) -> float:
    """Distinct tables over trials. Compare it only at equal trials."""
    words = words_of(packed)
    rows = np.sort(words[:, 0] if words.shape[1] == 1 else words.view(f"V{4 * words.shape[1]}")[:, 0])
    return float((1 + np.count_nonzero(rows[1:] != rows[:-1])) / len(rows))


def score(packed: np.ndarray, n_bits: int) -> Scores:
    """The area under the CDF is top - mean complexity."""
    values, constant = complexities(packed, 2**n_bits), is_constant(packed, 2**n_bits)
    varying = None if constant.all() else float(TOP[n_bits] - values[~constant].mean())
    auc = float(TOP[n_bits] - values.mean())
    return Scores(len(values), auc, standard_error(values), expressivity(packed), float(constant.mean()), varying)


def ties(own: np.ndarray, leader: np.ndarray, designs: int) -> bool:
    """Whether complexities cannot be told from those of the leader of k designs, over their T shared trials.

    With D the trial-by-trial difference, they tie unless mean(D) > t(1 - 0.05 / (k - 1), T - 1) sd(D) / √T.
    The risk is split because any of the other k - 1 could have led by chance.
    """
    shared = min(len(own), len(leader))
    difference = own[:shared] - leader[:shared]
    critical = stdtrit(shared - 1, 1 - TIE_RISK / max(1, designs - 1))
    return bool(difference.mean(dtype=np.float64) <= critical * standard_error(difference))
