"""Giving a batch to a user's module, which may take only one row at a time."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal

import torch
from torch import Tensor, nn

from qbet_cli.errors import QbetError, QbetWarning, cause_of
from qbet_cli.models.instances import input_for, restoring_globals

_CHECKED_ROWS, _MOST_CHECKS, _REPEATS = 8, 20, 8

Form = Literal["batch", "row", "batch of one"]  # in which a module is given its rows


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
