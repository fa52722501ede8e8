"""Parameters with a leading axis of members, and the distributions that they are drawn from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from qbet_cli.errors import QbetError
from qbet_cli.kernels.stream import Stream

Shape = tuple[int, ...]


class Prior(Protocol):
    def draw(self, stream: Stream, name: str, shape: Shape) -> np.ndarray: ...


@dataclass(frozen=True)
class Uniform:
    low: float
    high: float

    def draw(self, stream: Stream, name: str, shape: Shape) -> np.ndarray:
        return stream.uniform(name, shape, self.low, self.high)


@dataclass(frozen=True)
class Normal:
    std: float

    def __post_init__(self) -> None:
        if not self.std >= 0:
            raise QbetError(f"std={self.std}: a standard deviation cannot be negative.")

    def draw(self, stream: Stream, name: str, shape: Shape) -> np.ndarray:
        return stream.normal(name, shape) * np.float32(self.std)


@dataclass(frozen=True)
class Constant:
    value: float

    def draw(self, stream: Stream, name: str, shape: Shape) -> np.ndarray:
        return np.full((len(stream), *shape), self.value, np.float32)


@dataclass(frozen=True)
class Quantile:
    """Any distribution, as a function of an array (members, *shape) of uniform numbers in (0, 1)."""

    function: Callable[[np.ndarray], np.ndarray]

    def draw(self, stream: Stream, name: str, shape: Shape) -> np.ndarray:
        return np.array(self.function(stream.uniform(name, shape)), np.float32).reshape(len(stream), *shape)


SharedDraws = dict[Any, Tensor]  # what several models have drawn from one stream


class Drawn(nn.Module):
    """A module whose parameters hold no members until `initialise` draws them."""

    is_attention = False  # whether its parameters count as `attention_params`
    is_random = False  # whether it needs `reseed` before each training step

    def __init__(self) -> None:
        super().__init__()
        self.priors: dict[str, Prior] = {}
        self.members = 0

    def declare(self, name: str, prior: Prior, *shape: int) -> nn.Parameter:
        """Add a parameter, which will have the shape (members, *shape)."""
        parameter = nn.Parameter(torch.empty(0, *shape))
        self.register_parameter(name, parameter)
        self.priors[name] = prior
        return parameter

    def draws(self, name: str) -> bool:
        return name in self.priors

    def draw(self, stream: Stream, path: str, shared: SharedDraws) -> None:
        self.members = len(stream)
        for name, prior in self.priors.items():
            parameter = getattr(self, name)
            key = (f"{path}.{name}", tuple(parameter.shape[1:]), prior)
            if key not in shared:
                shared[key] = torch.from_numpy(prior.draw(stream, key[0], key[1])).to(parameter)
            parameter.data = shared[key]

    def reseed(self, stream: Stream) -> None:
        """Take whatever is random in the calls that follow from this stream."""


def initialise(model: nn.Module, stream: Stream, shared: SharedDraws | None = None) -> None:
    """Give the model one member for each of the stream's. Models may share draws through `shared`."""
    for path, module in model.named_modules():
        for name, parameter in module._parameters.items():
            if parameter is not None and not (isinstance(module, Drawn) and module.draws(name)):
                raise QbetError(
                    f"{path}.{name} is an ordinary nn.Parameter, so it would be the same in every trial and seed. "
                    "Make it with Drawn.declare, or use the layers of qbet_cli.models.layers."
                )
        if isinstance(module, Drawn):
            module.draw(stream, path, {} if shared is None else shared)


def member_state(model: nn.Module) -> dict[str, Tensor]:
    """All that tells members apart: the parameters and the persistent buffers, each (members, ...)."""
    return model.state_dict(keep_vars=True)


def per_member(weight: Tensor, x: Tensor) -> Tensor:
    """A weight (members, *shape), lined up with the last axes of x (members, ..., *shape)."""
    return weight.reshape(len(weight), *[1] * (x.ndim - weight.ndim), *weight.shape[1:])


def count_parameters(model: nn.Module) -> int:
    """Of one member."""
    return sum(parameter.shape[1:].numel() for parameter in model.parameters())
