"""A residual sum and its layer normalisation, forward and backward."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from qbet_cli.kernels.jit import inlined, parallel, routine
from qbet_cli.kernels.simd import LANES, Vector, load, scalar, splat, sqrt, store, total
from qbet_cli.kernels.tiles import Flat, Tokens, expect, first_order, flat, flat_tiles, new_tokens, share, shares

EPSILON = 1e-5


@inlined
def _centre(x: Flat, y: Flat, out: Flat, at: int, n: int) -> Vector:
    """Write x + y less its mean to `out`, and return one over its standard deviation."""
    mean = variance = splat(0)
    for i in range(at, at + n):
        value = load(x, i) + load(y, i)
        store(out, i, value)
        mean += value
    mean = mean / n
    for i in range(at, at + n):
        value = load(out, i) - mean
        store(out, i, value)
        variance += value * value
    return 1 / sqrt(variance / n + EPSILON)


@parallel
def _forward(x: Flat, y: Flat, gain: Flat, bias: Flat, out: Flat, members: int, tiles: int, n: int) -> None:
    for tile in prange(members * tiles):
        at, own = np.int64(tile) * n, np.int64(tile) // tiles * n
        scale = _centre(x, y, out, at, n)
        for i in range(n):
            store(out, at + i, load(out, at + i) * scale * scalar(gain, own + i) + scalar(bias, own + i))


@routine
def _backward_share(x: Flat, y: Flat, gain: Flat, grad: Flat, out: Flat, sums: Flat, start: int, stop: int) -> None:
    n = gain.size
    lanes = np.zeros(2 * n * LANES, np.float32)
    for at in range(start * n, stop * n, n):
        scale = _centre(x, y, out, at, n)
        mean = along = splat(0)
        for i in range(n):
            g, unit = load(grad, at + i), load(out, at + i) * scale
            store(lanes, i, load(lanes, i) + g * unit)
            store(lanes, n + i, load(lanes, n + i) + g)
            mean += g * scalar(gain, i)
            along += g * scalar(gain, i) * unit
        mean, along = mean / n, along * scale / n
        for i in range(n):
            store(out, at + i, (load(grad, at + i) * scalar(gain, i) - mean - load(out, at + i) * along) * scale)
    for i in range(2 * n):
        sums[i] = total(load(lanes, i))


@parallel
def _backward(x: Flat, y: Flat, gain: Flat, grad: Flat, out: Flat, sums: Flat, tiles: int, parts: int) -> None:
    for job in prange(len(sums)):
        member, start, stop = share(job, tiles, parts)
        _backward_share(x, y, gain[member], grad, out, sums[job], start, stop)


class AddNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tokens, y: Tokens, gain: Tensor, bias: Tensor) -> Tokens:
        members, groups, _, tokens, n = x.shape
        expect("What a layer norm adds to its input", y, *x.shape)
        expect("A layer norm's gain", gain, members, n)
        expect("A layer norm's bias", bias, members, n)
        out = new_tokens(members, groups, tokens, n)
        _forward(flat_tiles(x), flat_tiles(y), flat(gain), flat(bias), flat_tiles(out), members, groups * tokens, n)
        ctx.save_for_backward(x, y, gain)
        return out

    @staticmethod
    @first_order
    def backward(ctx: Any, grad: Tokens) -> tuple[Tensor, ...]:
        x, y, gain = ctx.saved_tensors
        members, groups, _, tokens, n = x.shape
        tiles, parts = groups * tokens, shares(groups * tokens)
        out = new_tokens(members, groups, tokens, n)
        sums = np.empty((members * parts, 2 * n), np.float32)
        gains = flat(gain).reshape(members, n)
        _backward(flat_tiles(x), flat_tiles(y), gains, flat_tiles(grad), flat_tiles(out), sums, tiles, parts)
        totals = torch.from_numpy(sums.reshape(members, parts, 2, n).sum(1))
        return out, out, totals[:, 0], totals[:, 1]
