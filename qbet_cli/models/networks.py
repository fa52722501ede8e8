"""What a task may ask of a network, beside its `forward`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from torch import Tensor, nn

from qbet_cli.models.weights import Drawn
from qbet_cli.store.files import Arrays


class SequenceNetwork(nn.Module, ABC):
    """A network for `Sequences`."""

    @abstractmethod
    def token_by_token(self) -> Callable[[Tensor], Tensor]:
        """A function that takes a sequence's tokens one call after another, and gives each one's logits."""


class GraphNetwork(nn.Module):
    """A network for `Graphs`."""

    noise_shape: tuple[int, int]


class Observing(Drawn, ABC):
    """A layer that takes statistics of the training inputs, once, before the first step."""

    @abstractmethod
    def observe(self, inputs: Sequence[Tensor]) -> None:
        """Each member's training inputs. Members with the same ones get the same object."""


class FittedNetwork(nn.Module, ABC):
    """A classifier that is fitted in one go, and not by steps. It has one member."""

    @abstractmethod
    def candidates(self, examples: int) -> list[dict[str, Any]]:
        """The hyperparameters to choose among on validation, the simplest first."""

    @abstractmethod
    def fit(
        self, x: Tensor, labels: np.ndarray, weights: np.ndarray | None, seed: int, chosen: dict[str, Any]
    ) -> None: ...

    def effort(self, examples: int) -> float:
        """Grows as the time of a fit does."""
        return examples

    @abstractmethod
    def calibrated(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Given its logits for held-out examples: make this fit's outputs log-probabilities, and return those."""

    @abstractmethod
    def arrays(self) -> Arrays:
        """What is stored of it."""

    @abstractmethod
    def load(self, arrays: Arrays) -> None: ...
