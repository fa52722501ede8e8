"""Linear maps and the feed-forward layer, forward and backward."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from qbet_cli.kernels.functions import normal_cdf, normal_density
from qbet_cli.kernels.jit import inlined, leaf, parallel, routine
from qbet_cli.kernels.simd import LANES, Vector, load, scalar, splat, store, total
from qbet_cli.kernels.tiles import (
    Flat,
    Tokens,
    expect,
    first_order,
    flat,
    flat_tiles,
    lanes_back,
    lanes_last,
    new_tokens,
    share,
    shares,
)

_NOTHING = np.empty(0, np.float32)


@inlined
def _six_rows(w: Flat, row: int, last: int, n: int, x: Flat, at: int) -> tuple[Vector, ...]:
    """The products of six rows of `w`, from offset `row` and clamped to `last`, with n vectors."""
    r1, r2, r3 = min(row + n, last), min(row + 2 * n, last), min(row + 3 * n, last)
    r4, r5 = min(row + 4 * n, last), min(row + 5 * n, last)
    a = b = c = d = e = f = splat(0)
    for i in range(n):
        v = load(x, at + i)
        a += v * scalar(w, row + i)
        b += v * scalar(w, r1 + i)
        c += v * scalar(w, r2 + i)
        d += v * scalar(w, r3 + i)
        e += v * scalar(w, r4 + i)
        f += v * scalar(w, r5 + i)
    return a, b, c, d, e, f


@leaf
def _add_product(w: Flat, first: int, rows: int, n: int, x: Flat, at: int, out: Flat, to: int) -> None:
    """out[to + r] += Σ_i w[first + r n + i] x[at + i], for vectors x and out."""
    last = first + (rows - 1) * n
    for r in range(0, rows, 6):
        sums = _six_rows(w, first + r * n, last, n, x, at)
        if r + 6 <= rows:
            for k in range(6):
                store(out, to + r + k, load(out, to + r + k) + sums[k])
        else:
            for k in range(5):
                if r + k < rows:
                    store(out, to + r + k, load(out, to + r + k) + sums[k])


@leaf
def _affine(w: Flat, bias: Flat, member: int, rows: int, n: int, x: Flat, at: int, out: Flat, to: int) -> None:
    for r in range(rows):
        store(out, to + r, splat(scalar(bias, member * rows + r)) if bias.size else splat(0))
    _add_product(w, member * rows * n, rows, n, x, at, out, to)


@parallel
def _linear(x: Flat, w: Flat, bias: Flat, out: Flat, members: int, tiles: int, n: int, rows: int) -> None:
    for tile in prange(members * tiles):
        t = np.int64(tile)
        _affine(w, bias, t // tiles, rows, n, x, t * n, out, t * rows)


@routine
def _outer_share(a: Flat, b: Flat, rows: int, n: int, start: int, stop: int, out: Flat, sums: Flat) -> None:
    """Sum the outer products of tiles of `a` (rows long) and `b` (n long), 16 columns at a time."""
    strips = -(-n // LANES)
    turned = np.zeros(strips * LANES * LANES, np.float32)
    lanes = np.zeros((rows + n) * LANES, np.float32)
    out[:] = 0
    for tile in range(start, stop):
        for i in range(n):
            to = i // LANES * LANES * LANES + i % LANES
            for lane in range(LANES):
                turned[np.uint64(to + lane * LANES)] = scalar(b, (tile * n + i) * LANES + lane)
            store(lanes, rows + i, load(lanes, rows + i) + load(b, tile * n + i))
        for r in range(rows):
            store(lanes, r, load(lanes, r) + load(a, tile * rows + r))
        for strip in range(strips):
            _add_product(a, tile * rows * LANES, rows, LANES, turned, strip * LANES, out, strip * rows)
    for i in range(rows + n):
        sums[i] = total(load(lanes, i))


@parallel
def _outer(a: Flat, b: Flat, out: Flat, sums: Flat, tiles: int, parts: int, rows: int, n: int) -> None:
    for job in prange(len(out)):
        _, start, stop = share(job, tiles, parts)
        _outer_share(a, b, rows, n, start, stop, out[job], sums[job])


@routine
def _feed_forward_share(
    x: Flat, w1: Flat, b1: Flat, w2: Flat, b2: Flat, out: Flat, kept: Flat, slope: Flat,
    member: int, start: int, stop: int, n: int, wide: int,
) -> None:  # fmt: skip
    hidden = kept if kept.size else np.empty(wide * LANES, np.float32)
    for tile in range(start, stop):
        at = tile * wide if kept.size else 0
        _affine(w1, b1, member, wide, n, x, tile * n, hidden, at)
        if kept.size:
            for i in range(at, at + wide):
                z = load(hidden, i)
                cdf = normal_cdf(z)
                store(hidden, i, z * cdf)
                store(slope, i, cdf + z * normal_density(z))
        else:
            for i in range(wide):
                z = load(hidden, i)
                store(hidden, i, z * normal_cdf(z))
        _affine(w2, b2, member, n, wide, hidden, at, out, tile * n)


@parallel
def _feed_forward(
    x: Flat, w1: Flat, b1: Flat, w2: Flat, b2: Flat, out: Flat, kept: Flat, slope: Flat,
    members: int, tiles: int, parts: int, n: int, wide: int,
) -> None:  # fmt: skip
    for job in prange(members * parts):
        member, start, stop = share(job, tiles, parts)
        _feed_forward_share(x, w1, b1, w2, b2, out, kept, slope, member, start, stop, n, wide)


def _expect_map(name: str, weight: Tensor, bias: Tensor | None, members: int, inputs: int, outputs: int) -> None:
    expect(f"{name}'s weight", weight, members, outputs, inputs)
    if bias is not None:
        expect(f"{name}'s bias", bias, members, outputs)


def _packed(x: Tokens) -> Tokens:
    """With its lanes side by side, for a tensor that several kernels read."""
    return lanes_back(lanes_last(x).contiguous())


def _apply(x: Tokens, weight: Tensor, bias: Tensor | None = None) -> Tokens:
    members, groups, _, tokens, n = x.shape
    rows = weight.shape[1]
    out = new_tokens(members, groups, tokens, rows)
    offsets = _NOTHING if bias is None else flat(bias)
    _linear(flat_tiles(x), flat(weight), offsets, flat_tiles(out), members, groups * tokens, n, rows)
    return out


def _weight_gradients(x: Tokens, grad: Tokens) -> tuple[Tensor, Tensor]:
    # The kernel transposes its second argument, so that one should be the narrower.
    swapped = x.shape[-1] > grad.shape[-1]
    a, b = (x, grad) if swapped else (grad, x)
    members, groups, _, tokens, rows = a.shape
    n, parts = b.shape[-1], shares(groups * tokens)
    strips = -(-n // LANES)
    out = np.empty((members * parts, strips * rows * LANES), np.float32)
    sums = np.empty((members * parts, rows + n), np.float32)
    _outer(flat_tiles(a), flat_tiles(b), out, sums, groups * tokens, parts, rows, n)
    product = out.reshape(members, parts, strips, rows, LANES).sum(1)
    weight = torch.from_numpy(product.swapaxes(1, 2).reshape(members, rows, -1)[..., :n])
    totals = torch.from_numpy(sums.reshape(members, parts, -1).sum(1))
    return (weight.mT, totals[:, rows:]) if swapped else (weight, totals[:, :rows])


class Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tokens, weight: Tensor, bias: Tensor | None) -> Tokens:
        _expect_map("A linear map", weight, bias, len(x), x.shape[-1], weight.shape[1])
        ctx.save_for_backward(x, weight)
        return _apply(x, weight, bias)

    @staticmethod
    @first_order
    def backward(ctx: Any, grad: Tokens) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        grad = _packed(grad)
        to_weight, to_bias = _weight_gradients(x, grad)
        to_x = _apply(grad, weight.mT) if ctx.needs_input_grad[0] else None
        return to_x, to_weight, to_bias if ctx.needs_input_grad[2] else None


class FeedForward(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tokens, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor, keep: bool) -> Tokens:
        members, groups, _, tokens, n = x.shape
        wide, tiles = w1.shape[1], groups * tokens
        _expect_map("The feed-forward layer's first map", w1, b1, members, n, wide)
        _expect_map("The feed-forward layer's second map", w2, b2, members, wide, n)
        out = new_tokens(members, groups, tokens, n)
        kept = [new_tokens(members, groups, tokens, wide) for _ in range(2)] if keep else []
        # Empty arrays tell the kernel to keep nothing for a backward pass.
        hidden, slope = map(flat_tiles, kept) if keep else (_NOTHING, _NOTHING)
        weights = map(flat, (w1, b1, w2, b2))
        _feed_forward(flat_tiles(x), *weights, flat_tiles(out), hidden, slope, members, tiles, shares(tiles), n, wide)
        ctx.save_for_backward(x, w1, w2, *kept)
        return out

    @staticmethod
    @first_order
    def backward(ctx: Any, grad: Tokens) -> tuple[Tensor | None, ...]:
        x, w1, w2, hidden, slope = ctx.saved_tensors
        grad = _packed(grad)
        inner = _apply(grad, w2.mT).mul_(slope)
        return _apply(inner, w1.mT), *_weight_gradients(x, inner), *_weight_gradients(hidden, grad), None
