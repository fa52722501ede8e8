"""Screening any PyTorch module from Python."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from qbet_cli.complexity.lz76 import pack
from qbet_cli.complexity.scores import Scores, score
from qbet_cli.config.limits import MAX_BITS, MAX_TRIALS, check_trials
from qbet_cli.errors import QbetError
from qbet_cli.models.instances import Factory, restoring_globals
from qbet_cli.models.probes import bit_strings
from qbet_cli.screening.module_logits import Init, drawn_logits, rebuilt_logits


@dataclass(frozen=True)
class Screened(Scores):
    n_bits: int
    packed: np.ndarray = field(repr=False, compare=False)

    @property
    def tables(self) -> np.ndarray:
        """Bits, (trials, 2^n), for the inputs in ascending order with the first bit most significant."""
        return np.unpackbits(self.packed, axis=1, count=2**self.n_bits, bitorder="little")


@dataclass
class _Seen:
    """What the logits so far show of likely mistakes."""

    first: Tensor | None = None  # the first trial's
    repeats: bool = True
    only_bits: bool = True
    low: float = math.inf
    high: float = -math.inf

    def add(self, logits: Tensor) -> None:
        if self.first is None:
            self.first = logits[0]
        self.repeats = self.repeats and bool((logits == self.first).all())
        self.only_bits = self.only_bits and bool(((logits == 0) | (logits == 1)).all())
        self.low, self.high = min(self.low, logits.min().item()), max(self.high, logits.max().item())

    def doubt_about(self, threshold: float) -> str | None:
        """A saturated sigmoid rounds to 0, so it is not enough that the logits touch the threshold."""
        if self.low < threshold < self.high:
            return None
        if self.only_bits and self.low <= threshold < self.high:
            return None
        advice = "Set threshold= within that range."
        if 0 <= self.low <= self.high <= 1:
            advice = "If the model ends in a sigmoid or a probability, pass threshold=0.5."
        elif threshold == 0 and self.low >= 0:
            advice = "If the model's last layer is never negative, remove it, or set threshold= within that range."
        span = f"{self.low:.3g} to {self.high:.3g}"
        return f"The logits never change sign about {threshold}: they lie from {span}. {advice}"


def _check_numbers(n_bits: int, trials: int, seed: int, threshold: float) -> None:
    for name, value, least, most in (
        ("n_bits", n_bits, 2, MAX_BITS),
        ("trials", trials, 2, MAX_TRIALS),
        ("seed", seed, 0, 2**32 - 1),
    ):
        if not isinstance(value, int | np.integer) or not least <= value <= most:
            raise QbetError(f"{name}={value!r}: it should be a whole number from {least} to {most:,}.")
    check_trials(trials, n_bits)
    try:
        is_number = math.isfinite(threshold)
    except TypeError, ValueError:
        is_number = False
    if not is_number:
        raise QbetError(f"threshold={threshold!r}: it should be a number.")


def _inputs(n_bits: int, input_values: Sequence[float]) -> Tensor:
    try:
        values = [float(each) for each in input_values]
    except TypeError, ValueError:
        values = []
    if len(values) != 2 or values[0] == values[1]:
        raise QbetError(f"input_values={input_values!r}: it should be two different numbers.")
    return torch.tensor(values)[bit_strings(n_bits)]


def screen(
    make_model: Callable[[], nn.Module],
    n_bits: int = 5,
    trials: int = 10_000,
    seed: int = 0,
    *,
    init: Init | None = None,
    threshold: float = 0.0,
    input_values: Sequence[float] = (0.0, 1.0),
) -> Screened:
    """Score a model that maps n_bits floats to one logit, or to two, at random initialisation.

    The model may take a batch, (batch, n_bits), or one row at a time. Of two logits, the second less
    the first counts. A bit is 1 where the logit is above `threshold`. `input_values` are what a 0 and
    a 1 are given as.

    `make_model` is called for each trial, with PyTorch's, NumPy's and Python's generators seeded, and
    its model runs in eval mode. With `init`, one model serves all trials, and the parameters of many are
    drawn at a time as `init((trials, *shape))`: `init=torch.randn`, or a sampler for each parameter's name.
    """
    _check_numbers(n_bits, trials, seed, threshold)
    inputs = _inputs(n_bits, input_values)
    if isinstance(make_model, nn.Module) or not callable(make_model):
        raise QbetError("make_model must be a function that returns a fresh torch.nn.Module.")
    factory = Factory(make_model, "make_model")
    if init is None:
        factory.check_freshness()
        blocks = rebuilt_logits(factory, inputs, trials, seed)
    else:
        blocks = drawn_logits(factory, inputs, trials, seed, init)
    tables, seen = [], _Seen()
    with restoring_globals():
        for logits in blocks:
            if not logits.isfinite().all():
                raise QbetError("The model gave a logit that is NaN or infinite, which is not a bit.")
            seen.add(logits)
            tables.append(pack((logits > threshold).cpu().numpy()))
    if seen.repeats:
        cause = (
            "init= returns constants" if init else "make_model sets its own seed, or returns the same module each time"
        )
        warnings.warn(f"Every trial repeats the same logits. Most likely {cause}.", stacklevel=2)
    doubt = seen.doubt_about(threshold)
    if doubt:
        warnings.warn(doubt, stacklevel=2)
    packed = np.concatenate(tables)
    return Screened(**asdict(score(packed, n_bits)), n_bits=n_bits, packed=packed)
