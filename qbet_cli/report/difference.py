"""The difference between two trained models, in points, with its 95% interval."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from qbet_cli.report.statistics import Interval

Outcome = Literal["ahead", "behind", "equivalent", "cannot tell"]


@dataclass(frozen=True)
class Gap:
    """The first model's mean less the second's."""

    value: float
    sampling: float  # the variance that comes from the draw of the test set
    seeds: float  # the variance that comes from the seeds
    freedom: float
    examples: int | None = None

    @property
    def interval(self) -> Interval:
        half = stdtrit(self.freedom, 0.975) * (self.sampling + self.seeds) ** 0.5
        return Interval(self.value, self.value - half, self.value + half)

    def outcome(self, margin: float) -> Outcome:
        _, low, high = self.interval
        if low > 0:
            return "ahead"
        if high < 0:
            return "behind"
        return "equivalent" if -margin <= low and high <= margin else "cannot tell"

    def examples_needed(self, margin: float) -> int | None:
        """About how large a test set would settle a gap of this size. None if seed noise alone is too large."""
        half = max(abs(self.value), margin - abs(self.value))
        room = (half / stdtrit(self.freedom, 0.975)) ** 2 - self.seeds
        if room <= 0 or self.examples is None:
            return None
        return int(float(f"{self.examples * self.sampling / room:.2g}"))


def _seed_terms(scores: Sequence[Sequence[float] | np.ndarray]) -> tuple[float, float]:
    """Σu and Σu² / (S - 1), where u is the variance of a model's S scores over S. One score has u = 0."""
    variances = [(float(np.var(each, ddof=1)) / len(each), len(each)) for each in scores if len(each) > 1]
    return sum(u for u, _ in variances), sum(u**2 / (count - 1) for u, count in variances)


def between_seeds(a: Sequence[float], b: Sequence[float]) -> Gap:
    """Welch's interval, for metrics that have no test examples."""
    seeds, weight = _seed_terms([a, b])
    return Gap(float(np.mean(a) - np.mean(b)), 0.0, seeds, seeds**2 / weight if weight else 1.0)


def between_predictions(a: np.ndarray, b: np.ndarray, classes: np.ndarray | None = None) -> Gap:
    """Of accuracy, given whether each model's each seed got each test example right: (seeds, examples).

    With d the examples' differences in mean correctness, N = n + 2, m = Σd / N and v = ((Σd² + 2) / N - m²) / N.
    Given each example's class it is of balanced accuracy: m and v are taken in each of K classes, with 2 / K for 2.
    """
    d = a.mean(0) - b.mean(0)
    parts = [np.ones(len(d), bool)] if classes is None else [classes == each for each in np.unique(classes)]
    extra, value, sampling = 2 / len(parts), 0.0, 0.0
    for part in parts:
        count = part.sum() + extra
        mean = d[part].sum() / count
        value += 100 * mean / len(parts)
        sampling += 100**2 * ((np.square(d[part]).sum() + extra) / count - mean**2) / count / len(parts) ** 2
    scores = [100 * np.mean([right[:, part].mean(1) for part in parts], 0) for right in (a, b)]
    seeds, weight = _seed_terms(scores)
    freedom = (sampling + seeds) ** 2 / (sampling**2 / max(1, len(d) - 1) + weight)
    return Gap(float(value), float(sampling), seeds, float(freedom), len(d))
