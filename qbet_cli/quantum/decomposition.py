"""Another library's circuit, once that library has broken it into our kinds of gates."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Step(NamedTuple):
    """A gate. A rotation turns by offset + Σ_i slopes[i] * parameter_i."""

    name: Any  # one of Gate's names
    wires: tuple[int, ...]
    offset: float
    slopes: dict[int, float]


class Decomposition(NamedTuple):
    steps: list[Step]
    parameters: int
    # The library's own result for (state, parameters), from the circuit as the user wrote it.
    # In both states, wire 0 is the most significant bit.
    evolved: Callable[[np.ndarray, np.ndarray], np.ndarray]
