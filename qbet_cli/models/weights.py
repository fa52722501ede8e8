"""Parameters with a leading axis of members, and the distributions that they are drawn from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from torch import nn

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


class Drawn(nn.Module):
    """A module whose parameters hold no members until `initialise` draws them."""

    def __init__(self) -> None:
        super().__init__()
        self.priors: dict[str, Prior] = {}

    def declare(self, name: str, prior: Prior, *shape: int) -> nn.Parameter:
        self.priors[name] = prior
        self.register_parameter(name, parameter := nn.Parameter(torch.empty(0, *shape)))
        return parameter


def declared(model: nn.Module) -> Iterator[tuple[str, nn.Parameter, Prior]]:
    for path, module in model.named_modules():
        if isinstance(module, Drawn):
            for name, prior in module.priors.items():
                yield f"{path}.{name}", getattr(module, name), prior


def initialise(model: nn.Module, stream: Stream, shared: dict[Any, torch.Tensor] | None = None) -> None:
    """Give the model one member for each of the stream's. Models may share draws through `shared`."""
    shared = {} if shared is None else shared
    for name, parameter, prior in declared(model):
        key = (name, tuple(parameter.shape[1:]), prior)
        if key not in shared:
            shared[key] = torch.from_numpy(prior.draw(stream, *key[:2])).to(parameter)
        parameter.data = shared[key]


def count_parameters(model: nn.Module) -> int:
    """Of one member."""
    return sum(parameter.shape[1:].numel() for parameter in model.parameters())
