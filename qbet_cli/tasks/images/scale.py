"""Whether new images are on the scale of a model's training images, of which its facts hold the mean and std."""

from typing import Any

import numpy as np

from qbet_cli.errors import QbetError
from qbet_cli.tasks.images.arrays import Span

_SMALL_SCALE = 64  # Training pixels that stay below this, as the digits' 0 to 16 do, are not on the scale of 255.
_FAR = 5  # standard deviations, as a root mean square over all pixels
_DARK = 16


def _reach(facts: dict[str, Any]) -> float:
    """About the brightest that the training pixels commonly are."""
    return max(mean + 3 * std for mean, std in zip(facts["mean"], facts["std"], strict=True))


def _refusal(what: str, values: str, facts: dict[str, Any]) -> QbetError:
    mean, std = np.mean(facts["mean"]), np.mean(facts["std"])
    if _reach(facts) < _SMALL_SCALE:
        fix = "Scale them as the training images were: the digits, for example, are 0 to 16."
    else:
        fix = "Scale them to 0 to 255."
    return QbetError(
        f"{what} has {values}, but the model was trained on pixels of mean {mean:.3g} and standard deviation "
        f"{std:.3g}. {fix}"
    )


def factor_for(span: Span, facts: dict[str, Any], what: str) -> int:
    """What an array's values are multiplied by. Refuses values that are too small for the model."""
    if span.unit and "array_factor" in facts:
        return facts["array_factor"]
    trained_on_bits = span.whole and max(facts["mean"]) <= 1
    too_small = span.high <= _DARK if _reach(facts) >= _SMALL_SCALE else span.unit and not trained_on_bits
    if too_small and span.high > 0:
        raise _refusal(what, f"values from {span}", facts)
    return 1


def check_not_too_large(pixels: np.ndarray, facts: dict[str, Any], what: str) -> None:
    """Refuses prepared pixels of 0 to 255 for a model that was trained on a smaller scale."""
    if _reach(facts) >= _SMALL_SCALE or "array_factor" in facts:
        return
    mean, std = np.array(facts["mean"])[:, None, None], np.array(facts["std"])[:, None, None]
    squares = [np.mean(((image - mean) / std) ** 2) for image in pixels]
    if np.mean(squares) > _FAR**2:
        raise _refusal(what, f"values up to {pixels.max()}", facts)
