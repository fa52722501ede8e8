"""The layout of activations, and the passage of tensors to and from kernels.

A batch is folded into groups of lanes. Kernels need 16 lanes; every other path uses one lane,
which makes the layout the usual (members, batch, tokens, width). A *member* is one set of
weights: a trial in screening, a seed in training. A *tile* is one token of one group.
"""

from typing import Any

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from qbet_cli.kernels.jit import inlined
from qbet_cli.kernels.simd import LANES

Tokens = Float[Tensor, "members groups tokens width lanes"]
Batch = Float[Tensor, "members batch tokens width"]
Flat = np.ndarray[Any, np.dtype[np.float32]]


def has_kernels(x: Tensor) -> bool:
    return x.is_cpu and x.dtype == torch.float32


def is_tiled(x: Tokens) -> bool:
    return x.shape[-1] == LANES and has_kernels(x)


def fold(x: Batch, lanes: int) -> Tokens:
    """Split the batch into groups, filling the last group with zeros."""
    members, batch, tokens, width = x.shape
    if batch % lanes:
        x = torch.cat([x, x.new_zeros(members, -batch % lanes, tokens, width)], 1)
    return x.unflatten(1, (-1, lanes)).movedim(2, -1).contiguous()


def unfold(x: Tokens, batch: int) -> Batch:
    return x.movedim(-1, 2).flatten(1, 2)[:, :batch]


def flat(x: Tensor) -> Flat:
    """The numbers of `x` in order: a view if it is contiguous."""
    return x.detach().contiguous().numpy().reshape(-1)


def shares(tiles: int) -> int:
    """Into how many pieces of work a member's tiles are cut.

    Gradients are summed piece by piece, so this must not depend on the number of threads.
    """
    return 1 if tiles <= 12 else 2 if tiles < 64 else 8 if tiles < 256 else 16


@inlined
def share(job: int, tiles: int, parts: int) -> tuple[np.int64, np.int64, np.int64]:
    """The member that a piece of work belongs to, and the range of its tiles."""
    member, part = divmod(np.int64(job), parts)
    return member, member * tiles + part * tiles // parts, member * tiles + (part + 1) * tiles // parts


def room_if(needed: bool, *shape: int) -> Tensor:
    """Room for what a backward pass needs; empty, which tells a kernel to keep nothing, otherwise."""
    return torch.empty(shape if needed else (0,), dtype=torch.float32)
