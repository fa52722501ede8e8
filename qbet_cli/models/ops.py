"""The operations that models call. Each is a compiled kernel on tiled CPU input, else its plain form."""

import torch
from torch import Tensor
from torch.nn import functional

from qbet_cli.kernels import attention, dense, gather, norm
from qbet_cli.kernels.simd import LANES
from qbet_cli.kernels.tiles import Tokens, flat, fold, has_kernels, is_tiled, unfold
from qbet_cli.quantum.backends.base import Runner


def lanes_for(x: Tensor, runner: Runner) -> int:
    return LANES if runner.tiled and has_kernels(x) else 1


def linear(x: Tokens, weight: Tensor, bias: Tensor | None) -> Tokens:
    if is_tiled(x):
        return dense.Linear.apply(x, weight, bias)
    rows = x.mT.flatten(1, 3)
    out = rows @ weight.mT if bias is None else torch.baddbmm(bias[:, None], rows, weight.mT)
    return out.unflatten(1, x.mT.shape[1:4]).mT


def feed_forward(x: Tokens, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor) -> Tokens:
    if is_tiled(x):
        return dense.FeedForward.apply(x, w1, b1, w2, b2, torch.is_grad_enabled())
    return linear(functional.gelu(linear(x, w1, b1)), w2, b2)


def add_norm(x: Tokens, y: Tokens, gain: Tensor, bias: Tensor) -> Tokens:
    """LayerNorm(x + y)."""
    if is_tiled(x):
        return norm.AddNorm.apply(x, y, gain, bias)
    unit = functional.layer_norm((x + y).mT, gain.shape[1:], eps=norm.EPSILON)
    return torch.addcmul(bias[:, None, None, None], unit, gain[:, None, None, None]).mT


def patches(images: Tensor, places: Tensor, flipped: Tensor, lanes: int) -> Tokens:
    """Cut images (members, batch, pixels) at `places` (2, tokens, width): the second where `flipped`."""
    members, batch, _ = images.shape
    if lanes == LANES and images.dtype == torch.uint8 and batch % LANES == 0:
        out = torch.empty(members, batch // LANES, *places.shape[1:], LANES, dtype=torch.float32)
        gather.patches(flat(images).reshape(members * batch, -1), flat(places).reshape(2, -1), flat(flipped), flat(out))
        return out
    return fold(images.gather(2, places.flatten(1)[flipped.long()]).unflatten(2, places.shape[1:]), lanes)


def visible(queries: int, keys: int, first: int, device: torch.device) -> Tensor:
    """Which keys each query may see: those up to `first` plus its own place."""
    return torch.ones(queries, keys, dtype=torch.bool, device=device).tril(first)


def attend(q: Tokens, k: Tokens, v: Tokens, scores: str, first: int | None) -> Tokens:
    """Weigh values by softmax(q·k / √m), or by exp(-‖q - k‖²) with rows normalised.

    `first` is the first query's position under a causal mask, and None for no mask.
    """
    if is_tiled(q):
        rule = (q.shape[3] ** -0.5, 0.0) if scores == "dot" else (2.0, 1.0)
        return attention.Attend.apply(q, k, v, rule, k.shape[2] if first is None else first, torch.is_grad_enabled())
    q, k, v = (each.movedim(-1, 2) for each in (q, k, v))
    if scores == "dot":
        logits = q @ k.mT * q.shape[-1] ** -0.5
    else:
        logits = -(q[..., :, None, :] - k[..., None, :, :]).square().sum(-1)
    if first is not None:
        logits = logits.masked_fill(~visible(q.shape[-2], k.shape[-2], first, q.device), -torch.inf)
    return (logits.softmax(-1) @ v).movedim(2, -1)


def choose(table: Tokens, bits: Tensor) -> Tokens:
    """Token t of each sample is the table's sample 2t or 2t + 1, by `bits` (groups, tokens, lanes)."""
    groups, tokens, _ = bits.shape
    members, width = len(table), table.shape[3]
    if is_tiled(table) and not table.requires_grad:
        out = table.new_empty(members, groups, tokens, width, LANES)
        gather.choose(flat(table), flat(bits), flat(out), members, groups, tokens, width)
        return out
    zero, one = unfold(table, 2 * tokens).reshape(members, 1, tokens, 2, width, 1).unbind(3)
    return torch.where(bits[:, :, None] > 0, one, zero)
