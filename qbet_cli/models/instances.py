"""Seeded instances of a user's own PyTorch module."""

import copy
import random
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from qbet_cli.errors import QbetError, QbetWarning, cause_of

_QUANTUM_LIBRARIES = ("pennylane", "qiskit", "torchquantum", "tensorcircuit", "cirq", "braket")
_CHECKED_ROWS, _MOST_CHECKS, _REPEATS = 8, 20, 8

Form = Literal["batch", "row", "batch of one"]  # in which a module is given its rows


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


def _given_as(form: Form, module: nn.Module, x: Tensor) -> Tensor:
    """The module's outputs for the rows of x, (rows, ...)."""
    rows = len(x) if form == "batch" else 1
    outputs = []
    for part in x.unbind() if form == "row" else x.split(rows):
        out = module(input_for(module, part))
        if not isinstance(out, Tensor):
            raise QbetError(f"it gave {type(out).__name__}, and not one tensor")
        has_rows = out.shape[:1] == (rows,) and (form != "row" or out.ndim > 1)
        if not has_rows and rows > 1 and out.numel() != rows:
            raise QbetError(f"it gave the shape {tuple(out.shape)}")
        if not has_rows:
            out = out[None] if rows == 1 else out.reshape(rows)
        outputs.append(out)
    return outputs[0] if len(outputs) == 1 else torch.cat(outputs)


def _agree(a: Tensor, b: Tensor) -> bool:
    """Up to rounding."""
    if a.numel() != b.numel():
        return False
    share = max(1e-3, 8 * torch.finfo(a.dtype).eps) if a.is_floating_point() else 0
    a, b = a.flatten().double().nan_to_num(), b.flatten().double().nan_to_num()
    return bool((a - b).abs().max() <= 1e-6 + share * a.abs().max())


@contextmanager
def _only_looking(module: nn.Module) -> Iterator[None]:
    """In eval mode, where rows do not affect each other, and with no trace in the global generators."""
    modes = [(layer, layer.training) for layer in module.modules()]
    try:
        with torch.no_grad(), restoring_globals():
            module.eval()
            yield
    finally:
        for layer, mode in modes:
            layer.training = mode


class Batching:
    """`batching(module, x)` gives (rows, ...) with gradients, even if the module takes one row at a time.

    One object serves all instances of a model. It tries the whole batch, and at first checks it against
    single rows: code that reads `inputs[i]` as a feature gets a row, and can still give the right shape.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.form: Form = "batch"
        self.checks_left = _MOST_CHECKS  # Outputs that are the same for every row prove nothing.

    def __call__(self, module: nn.Module, x: Tensor) -> Tensor:
        if not self.checks_left:
            return _given_as(self.form, module, x)
        try:
            out = _given_as("batch", module, x)
        except Exception as error:
            return self._after_failure(module, x, error)
        with _only_looking(module):
            self._check(module, x)
        return out if self.form == "batch" else _given_as(self.form, module, x)

    def _after_failure(self, module: nn.Module, x: Tensor, failure: Exception) -> Tensor:
        causes = []
        for form in ("row", "batch of one"):
            try:
                out = _given_as(form, module, x)
            except Exception as error:
                causes.append(cause_of(error))
                continue
            self.form, self.checks_left = form, 0
            return out
        raise QbetError(
            f"{self.name} fails on all {len(x)} inputs as one batch of shape {tuple(x.shape)} ({cause_of(failure)}), "
            f"and on one row at a time ({causes[0]})."
        ) from failure

    def _check(self, module: nn.Module, x: Tensor) -> None:
        whole = _given_as("batch", module, x)
        chosen = torch.linspace(0, len(x) - 1, min(len(x), _CHECKED_ROWS)).long()
        singly: dict[Form, Tensor] = {}
        for form in ("row", "batch of one"):
            with suppress(Exception):
                singly[form] = _given_as(form, module, x[chosen])
        if any(_agree(whole[chosen], out) for out in singly.values()):
            is_flat = _agree(whole[chosen], whole[:1].expand_as(whole[chosen]))
            self.checks_left = self.checks_left - 1 if is_flat else 0
            return
        self.checks_left = 0
        fitting = [form for form, out in singly.items() if out.numel() == whole[chosen].numel()]
        if not fitting:  # It takes only batches.
            return
        is_random = not all(_agree(whole, _given_as("batch", module, x)) for _ in range(_REPEATS))
        if is_random and "batch of one" in fitting:  # Shots hide the values, but it does know of a batch's axis.
            return
        self.form = fitting[0]
        message = f"{self.name} gives other outputs for a batch than for its rows, so it is given one row at a time."
        warnings.warn(message, QbetWarning, stacklevel=1)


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
