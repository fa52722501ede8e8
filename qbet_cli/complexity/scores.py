"""AUC, EXP and the constant share of a set of truth tables."""

from dataclasses import dataclass

import numpy as np

from qbet_cli.complexity.lz76 import complexities, is_constant, words_of

# The upper end of the area, by n_bits. Up to 5 it is the largest complexity there is; above, it is
# the bound that follows from all phrases but the last being distinct.
TOP = {2: 6, 3: 15, 4: 30, 5: 55, 6: 132, 7: 252, 8: 496, 9: 945, 10: 1810}
Z_95 = 1.959964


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


def ties(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether the 95% interval of the trial-by-trial difference, over shared trials, holds zero."""
    shared = min(len(a), len(b))
    difference = a[:shared] - b[:shared]
    return bool(abs(difference.mean(dtype=np.float64)) <= Z_95 * standard_error(difference))
