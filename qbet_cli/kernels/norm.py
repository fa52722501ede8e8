"""A residual sum and its layer normalisation, forward and backward."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from qbet_cli.kernels.jit import inlined, parallel, routine
from qbet_cli.kernels.simd import LANES, Vector, load, scalar, splat, sqrt, store, total
from qbet_cli.kernels.tiles import Flat, Tokens, flat, share, shares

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
        members, groups, tokens, n, _ = x.shape
        out = x.new_empty(x.shape)
        _forward(flat(x), flat(y), flat(gain), flat(bias), flat(out), members, groups * tokens, n)
        ctx.save_for_backward(x, y, gain)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tokens) -> tuple[Tensor, ...]:
        x, y, gain = ctx.saved_tensors
        members, groups, tokens, n, _ = x.shape
        parts = shares(groups * tokens)
        out, sums = x.new_empty(x.shape), np.empty((members * parts, 2 * n), np.float32)
        _backward(flat(x), flat(y), flat(gain).reshape(members, n), flat(grad), flat(out), sums, groups * tokens, parts)
        totals = torch.from_numpy(sums.reshape(members, parts, 2, n).sum(1))
        return out, out, totals[:, 0], totals[:, 1]
