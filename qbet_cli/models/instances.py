"""Seeded instances of a user's own PyTorch module."""

import copy
import random
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from qbet_cli.errors import QbetError, QbetWarning

_QUANTUM_LIBRARIES = ("pennylane", "qiskit", "torchquantum", "tensorcircuit", "cirq", "braket")


def seed_globals(seed: int) -> None:
    """Seed the global generators that users' code draws from. They keep 32 bits of a seed."""
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_available():
        torch.cuda.manual_seed_all(seed)
    np.random.seed(seed)
    random.seed(seed)


@contextmanager
def restoring_globals() -> Iterator[None]:
    numpy_state, python_state = np.random.get_state(), random.getstate()
    try:
        with torch.random.fork_rng(range(torch.cuda.device_count())):
            yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)


class Factory:
    """Makes fresh, independent modules from a user's function. Call it inside `restoring_globals`."""

    def __init__(self, make: Callable[[], Any], name: str) -> None:
        self.make, self.name, self.shares = make, name, False

    def check_freshness(self) -> None:
        """Name the parameters that two modules share. Each module is then a copy, so none trains another's."""
        with restoring_globals():
            first, second = self(0), self(1)
        earlier = {id(parameter) for parameter in first.parameters()}
        shared = [name for name, each in second.named_parameters() if id(each) in earlier and each.requires_grad]
        if shared:
            self.shares = True
            message = (
                f"{self.name}: the parameter {', '.join(shared)} is the same object in every trial and seed, "
                "so it is never redrawn. Make its layer inside the function."
            )
            warnings.warn(message, QbetWarning, stacklevel=3)

    def __call__(self, seed: int) -> nn.Module:
        """In eval mode."""
        seed_globals(seed)
        module = self.make()
        if not isinstance(module, nn.Module):
            raise QbetError(f"{self.name} must be a function that returns a fresh torch.nn.Module.")
        return (copy.deepcopy(module) if self.shares else module).eval()


def input_for(module: nn.Module, x: Tensor) -> Tensor:
    """A copy in the module's precision and on its device. A module may change its input in place."""
    like = next((each for each in module.parameters() if each.is_floating_point()), x)
    return x.to(like, copy=True)


@contextmanager
def watching_libraries() -> Iterator[set[str]]:
    """Collects the quantum libraries whose code runs inside. That finds a circuit wherever a module keeps it."""
    found: set[str] = set()

    def note(frame: FrameType, event: str, argument: Any) -> None:
        module = str(frame.f_globals.get("__name__"))
        if module.startswith(_QUANTUM_LIBRARIES):
            found.add(module.partition(".")[0])

    earlier = sys.getprofile()
    sys.setprofile(note)
    try:
        yield found
    finally:
        sys.setprofile(earlier if callable(earlier) else None)
