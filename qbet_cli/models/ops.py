"""The operations that layers call: a compiled kernel where the input suits one, and else plain PyTorch."""

import torch
from torch import Tensor
from torch.nn import functional

from qbet_cli.kernels import attention, dense, gather, norm
from qbet_cli.kernels.simd import LANES
from qbet_cli.kernels.tiles import (
    Tokens,
    expect,
    flat,
    flat_tiles,
    fold,
    has_kernels,
    is_tiled,
    lanes_back,
    lanes_last,
    new_tokens,
    unfold,
)
from qbet_cli.models.weights import per_member


def linear(x: Tokens, weight: Tensor, bias: Tensor | None) -> Tokens:
    if is_tiled(x):
        return dense.Linear.apply(x, weight, bias)
    rows = x.flatten(1, -2)
    out = rows @ weight.mT if bias is None else torch.baddbmm(bias[:, None], rows, weight.mT)
    return out.unflatten(1, x.shape[1:-1])


def feed_forward(x: Tokens, w1: Tensor, b1: Tensor | None, w2: Tensor, b2: Tensor | None) -> Tokens:
    """GELU(x W1ᵀ + b1) W2ᵀ + b2"""
    if is_tiled(x) and b1 is not None and b2 is not None:
        return dense.FeedForward.apply(x, w1, b1, w2, b2, torch.is_grad_enabled())
    return linear(functional.gelu(linear(x, w1, b1)), w2, b2)


def add_norm(x: Tokens, y: Tokens, gain: Tensor, bias: Tensor) -> Tokens:
    """LayerNorm(x + y)"""
    if is_tiled(x):
        return norm.AddNorm.apply(x, y, gain, bias)
    unit = functional.layer_norm(x + y, gain.shape[1:], eps=norm.EPSILON)
    return torch.addcmul(per_member(bias, unit), unit, per_member(gain, unit))


def scale(x: Tokens, factor: Tensor) -> Tokens:
    """x times each member's factor, (members, 1)."""
    # One for each feature: PyTorch sums a single number's gradient in an order that depends on the threads.
    return x * per_member(factor.expand(-1, x.shape[-1]), x)


def visible(queries: int, keys: int, first: int, device: torch.device) -> Tensor:
    """Which keys each query may see: those up to `first` plus its own place."""
    return torch.ones(queries, keys, dtype=torch.bool, device=device).tril(first)


def attend(q: Tokens, k: Tokens, v: Tokens, scores: str, first: int | None) -> Tokens:
    """Weigh values by softmax(q·k / √m), or by exp(-‖q - k‖²) with rows normalised.

    `first` is the first query's position under a causal mask, and None for no mask.
    """
    queries, keys, m = q.shape[-2], k.shape[-2], q.shape[-1]
    if is_tiled(q):
        rule = (m**-0.5, 0.0) if scores == "dot" else (2.0, 1.0)
        return attention.Attend.apply(q, k, v, rule, keys if first is None else first, torch.is_grad_enabled())
    if scores == "dot":
        logits = q @ k.mT * m**-0.5
    else:
        differences = q[..., :, None, :] - k[..., None, :, :]
        logits = -differences.square().sum(-1)
    if first is not None:
        logits = logits.masked_fill(~visible(queries, keys, first, q.device), -torch.inf)
    return logits.softmax(-1) @ v


def average_pool(x: Tensor, sides: tuple[int, int]) -> Tensor:
    """PyTorch's adaptive average over the last two axes. On a GPU, that sums its gradient in any order."""
    if has_kernels(x):
        return functional.adaptive_avg_pool2d(x, sides)
    down = functional.adaptive_avg_pool1d(torch.eye(x.shape[-2], dtype=x.dtype, device=x.device), sides[0])
    across = functional.adaptive_avg_pool1d(torch.eye(x.shape[-1], dtype=x.dtype, device=x.device), sides[1])
    return down.T @ x @ across


def take_images(images: Tensor, rows: Tensor, flipped: Tensor) -> Tensor:
    """images[rows], each mirrored where `flipped`."""
    if not (images.is_cpu and images.dtype == torch.uint8):
        return torch.where(flipped[..., None, None, None], images[rows].flip(-1), images[rows])
    out = images.new_empty(*rows.shape, *images.shape[1:])
    source, target = flat(images).reshape(len(images), -1), flat(out).reshape(rows.numel(), -1)
    gather.images(source, flat(rows), flat(flipped), images.shape[-1], target)
    return out


def patches(images: Tensor, places: Tensor, lanes: int) -> Tokens:
    """Cut images (members, batch, pixels) into tokens, whose pixels are at `places` (tokens, width)."""
    members, batch, pixels = images.shape
    if lanes == LANES and images.dtype == torch.uint8 and batch % LANES == 0 and pixels == places.numel():
        out = new_tokens(members, batch // LANES, *places.shape)
        gather.patches(flat(images).reshape(members * batch, pixels), flat(places), flat_tiles(out))
        return out
    return fold(images[:, :, places], lanes)


def choose(table: Tokens, bits: Tokens) -> Tokens:
    """Token t of each sample is the table's sample 2t or 2t + 1, as `bits` (1, ..., tokens, 1) say."""
    _, groups, _, tokens, _ = bits.shape
    members, width = len(table), table.shape[-1]
    if is_tiled(table) and not table.requires_grad:
        expect("A table of distinct tokens", table, members, -(-2 * tokens // LANES), LANES, 1, width)
        expect("The choices among distinct tokens", bits, 1, groups, LANES, tokens, 1)
        out = new_tokens(members, groups, tokens, width)
        gather.choose(flat_tiles(table), flat_tiles(bits), flat_tiles(out), members, groups, tokens, width)
        return out
    zero, one = unfold(table, 2 * tokens).reshape(members, 1, 1, tokens, 2, width).unbind(-2)
    return torch.where(bits > 0, one, zero)


# Plain PyTorch gives the same numbers as each of the following, but in strides that a kernel must first undo.


def take_rows(x: Tokens, rows: slice) -> Tokens:
    """x[..., rows, :]"""
    return lanes_back(lanes_last(x)[:, :, rows].contiguous())


def join_rows(first: Tokens, second: Tokens) -> Tokens:
    """torch.cat([first, second], -2)"""
    return lanes_back(torch.cat([lanes_last(first), lanes_last(second)], 2))


def mean_of_rows(x: Tokens) -> Tokens:
    """x.mean(-2, keepdim=True)"""
    return lanes_back(lanes_last(x).mean(2, keepdim=True))


def one_hot(numbers: Tokens, kinds: int) -> Tokens:
    """Token numbers of width 1 as booleans of width `kinds`."""
    return lanes_back(lanes_last(numbers) == torch.arange(kinds, device=numbers.device)[:, None])
