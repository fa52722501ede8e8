"""The layout of activations, and the passage of tensors to and from kernels.

To a layer, activations are (members, ..., tokens, width), and the axes between hold the batch. A
*member* is one set of weights: a trial in screening, a seed in training. In fact the batch is folded
into groups of lanes, and the lanes lie side by side in memory, so that a kernel works on 16 samples
at once. That is only a matter of strides: any PyTorch operation works on it, and a kernel takes any
strides. Off the CPU, or outside float32, there is one lane. A *tile* is one token of one group.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from qbet_cli.errors import QbetError
from qbet_cli.kernels.jit import inlined
from qbet_cli.kernels.simd import LANES

Tokens = Float[Tensor, "members groups lanes tokens width"]
Batch = Float[Tensor, "members batch tokens width"]
Flat = np.ndarray[Any, np.dtype[np.float32]]

KERNELS = True  # Without them a CPU runs what a GPU does, which is how that code is tested.


def has_kernels(x: Tensor) -> bool:
    return KERNELS and x.is_cpu and x.dtype == torch.float32


def is_tiled(x: Tokens) -> bool:
    return x.ndim == 5 and x.shape[2] == LANES and has_kernels(x)


def lanes_last(x: Tokens) -> Tensor:
    """The same numbers, with the axes in the order of memory."""
    return x.permute(0, 1, 3, 4, 2)


def lanes_back(x: Tensor) -> Tokens:
    """The inverse of `lanes_last`."""
    return x.permute(0, 1, 4, 2, 3)


def fold(x: Batch, lanes: int) -> Tokens:
    """Split the batch into groups, filling the last group with zeros."""
    members, batch, tokens, width = x.shape
    if batch % lanes:
        x = torch.cat([x, x.new_zeros(members, -batch % lanes, tokens, width)], 1)
    return lanes_back(lanes_last(x.unflatten(1, (-1, lanes))).contiguous())


def unfold(x: Tokens, batch: int) -> Batch:
    return x.flatten(1, 2)[:, :batch]


def new_tokens(members: int, groups: int, tokens: int, width: int) -> Tokens:
    """Room for a kernel's output."""
    tile = width * LANES
    strides = (groups * tokens * tile, tokens * tile, 1, tile, LANES)
    return torch.empty_strided((members, groups, LANES, tokens, width), strides, dtype=torch.float32)


def new_like(x: Tokens, tokens: int) -> Tokens:
    """Room like x's, for another number of tokens."""
    members, groups, lanes, _, width = x.shape
    return lanes_back(x.new_empty(members, groups, tokens, width, lanes))


def flat(x: Tensor) -> Flat:
    """The numbers of `x` in order: a view if it is contiguous."""
    return x.detach().contiguous().numpy().reshape(-1)


def flat_tiles(x: Tokens) -> Flat:
    """The numbers of `x` tile by tile: a view if its lanes lie side by side."""
    tiles = x.detach().numpy().transpose(0, 1, 3, 4, 2)
    return tiles.reshape(-1) if tiles.flags.c_contiguous else flat(lanes_last(x))


def expect(name: str, x: Tensor, *shape: int) -> None:
    """Kernels index memory unchecked, and do not broadcast, so each checks its arguments first."""
    if x.shape != shape or not has_kernels(x):
        raise QbetError(
            f"{name} should be float32 on the CPU with shape {shape}, "
            f"but is {x.dtype} on {x.device} with shape {tuple(x.shape)}."
        )


def first_order(backward: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a kernel's backward pass, whose result autograd would take for a constant."""

    @wraps(backward)
    def guarded(ctx: Any, *grads: Tensor) -> Any:
        if torch.is_grad_enabled():  # In a backward pass, only under create_graph=True.
            raise QbetError(
                "The compiled kernels give no second derivative. Call .double() on the model and its input."
            )
        return backward(ctx, *grads)

    return guarded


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
