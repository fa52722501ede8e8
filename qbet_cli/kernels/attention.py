"""Attention weights and their weighted sum, forward and backward.

Both score rules are a softmax of `scale q·k - pull ‖k‖²`: the Gaussian's ‖q‖² is the same along
a row, and cancels when the row is normalised. Query i sees the keys up to `first + i`.
"""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from qbet_cli.kernels.functions import exp
from qbet_cli.kernels.jit import leaf, parallel, routine
from qbet_cli.kernels.simd import LANES, if_less, load, splat, store
from qbet_cli.kernels.tiles import Flat, Tokens, expect, first_order, flat_tiles, new_tokens


@leaf
def _dots(a: Flat, at: int, b: Flat, start: int, count: int, n: int, out: Flat, to: int) -> None:
    """out[to + j] = the product of the row at `at` in `a` with the j-th row from `start` in `b`."""
    for j in range(0, count, 3):
        j1, j2 = min(j + 1, count - 1), min(j + 2, count - 1)
        s0 = s1 = s2 = splat(0)
        for i in range(n):
            v = load(a, at + i)
            s0 += v * load(b, start + j * n + i)
            s1 += v * load(b, start + j1 * n + i)
            s2 += v * load(b, start + j2 * n + i)
        store(out, to + j, s0)
        store(out, to + j1, s1)
        store(out, to + j2, s2)


@leaf
def _mix(w: Flat, at: int, step: int, b: Flat, start: int, count: int, n: int, out: Flat, to: int) -> None:
    """The row at `to` in `out` = Σ_j w[at + j step] times the j-th row from `start` in `b`."""
    for i in range(0, n, 4):
        i1, i2, i3 = min(i + 1, n - 1), min(i + 2, n - 1), min(i + 3, n - 1)
        s0 = s1 = s2 = s3 = splat(0)
        for j in range(count):
            weight, row = load(w, at + j * step), start + j * n
            s0 += weight * load(b, row + i)
            s1 += weight * load(b, row + i1)
            s2 += weight * load(b, row + i2)
            s3 += weight * load(b, row + i3)
        store(out, to + i, s0)
        store(out, to + i1, s1)
        store(out, to + i2, s2)
        store(out, to + i3, s3)


@routine
def _forward_group(q: Flat, k: Flat, v: Flat, out: Flat, kept: Flat, group: int, shape: Any, rule: Any) -> None:
    queries, keys, m, d, first = shape
    scale, pull = rule
    weights = kept if kept.size else np.empty(keys * LANES, np.float32)
    for i in range(queries):
        row, seen = group * queries + i, min(keys, first + i + 1)
        at = row * keys if kept.size else 0
        _dots(q, row * m, k, group * keys * m, seen, m, weights, at)
        top = splat(-np.inf)
        for j in range(seen):
            score = load(weights, at + j) * scale
            for f in range(m if pull else 0):
                key = load(k, (group * keys + j) * m + f)
                score -= key * key * pull
            store(weights, at + j, score)
            top = if_less(top, score, score, top)
        mass = splat(0)
        for j in range(at, at + seen):
            weight = exp(load(weights, j) - top)
            store(weights, j, weight)
            mass += weight
        share = 1 / mass
        for j in range(at, at + seen):
            store(weights, j, load(weights, j) * share)
        _mix(weights, at, 1, v, group * keys * d, seen, d, out, row * d)


@parallel
def _forward(q: Flat, k: Flat, v: Flat, out: Flat, kept: Flat, groups: int, shape: Any, rule: Any) -> None:
    for group in prange(groups):
        _forward_group(q, k, v, out, kept, np.int64(group), shape, rule)


@routine
def _backward_group(
    q: Flat, k: Flat, v: Flat, weights: Flat, grad: Flat, to_q: Flat, to_k: Flat, to_v: Flat,
    group: int, shape: Any, rule: Any,
) -> None:  # fmt: skip
    queries, keys, m, d, first = shape
    scale, pull = rule
    scores = np.empty(queries * keys * LANES, np.float32)
    base = group * queries * keys
    for i in range(queries):
        row, seen = group * queries + i, min(keys, first + i + 1)
        _dots(grad, row * d, v, group * keys * d, seen, d, scores, i * keys)
        mean = splat(0)
        for j in range(i * keys, i * keys + seen):
            mean += load(scores, j) * load(weights, base + j)
        for j in range(i * keys, i * keys + seen):
            store(scores, j, (load(scores, j) - mean) * load(weights, base + j) * scale)
        _mix(scores, i * keys, 1, k, group * keys * m, seen, m, to_q, row * m)
    for j in range(keys):
        i, row = max(0, j - first), group * keys + j
        count = queries - i
        _mix(weights, base + i * keys + j, keys, grad, (group * queries + i) * d, count, d, to_v, row * d)
        _mix(scores, i * keys + j, keys, q, (group * queries + i) * m, count, m, to_k, row * m)
        if pull:
            column = splat(0)
            for later in range(i, queries):
                column += load(scores, later * keys + j)
            for f in range(row * m, row * m + m):
                store(to_k, f, load(to_k, f) - load(k, f) * column * (2 * pull / scale))


@parallel
def _backward(
    q: Flat, k: Flat, v: Flat, weights: Flat, grad: Flat, to_q: Flat, to_k: Flat, to_v: Flat,
    groups: int, shape: Any, rule: Any,
) -> None:  # fmt: skip
    for group in prange(groups):
        _backward_group(q, k, v, weights, grad, to_q, to_k, to_v, np.int64(group), shape, rule)


class Attend(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, q: Tokens, k: Tokens, v: Tokens, rule: tuple[float, float], first: int, keep: bool) -> Tokens:
        members, groups, _, queries, m = q.shape
        keys, d = v.shape[-2:]
        expect("Attention's k", k, members, groups, LANES, keys, m)
        expect("Attention's v", v, members, groups, LANES, keys, d)
        out = new_tokens(members, groups, queries, d)
        # An empty array tells the kernel to keep nothing for a backward pass.
        ctx.weights = np.empty(members * groups * queries * keys * LANES if keep else 0, np.float32)
        ctx.sizes = members * groups, (queries, keys, m, d, first), rule
        _forward(*map(flat_tiles, (q, k, v, out)), ctx.weights, *ctx.sizes)
        ctx.save_for_backward(q, k, v)
        return out

    @staticmethod
    @first_order
    def backward(ctx: Any, grad: Tokens) -> tuple[Tensor | None, ...]:
        inputs = ctx.saved_tensors
        outputs = [new_tokens(*x.shape[:2], *x.shape[3:]) for x in inputs]
        _backward(*map(flat_tiles, inputs), ctx.weights, *map(flat_tiles, (grad, *outputs)), *ctx.sizes)
        return *outputs, None, None, None
