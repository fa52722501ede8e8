"""A state-vector simulator for 16 inputs at a time, with adjoint gradients.

It runs a `Program`: rotations on listed pairs of amplitudes, then outputs that are weighted sums
of products of amplitudes. Several circuits branch from one encoded state. A state is stored as
the real and the imaginary vector of each amplitude in turn.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from numba import prange
from torch import Tensor

from qbet_cli.kernels.functions import half_angle
from qbet_cli.kernels.jit import inlined, leaf, parallel, routine
from qbet_cli.kernels.simd import LANES, Vector, if_less, load, scalar, splat, sqrt, store, total
from qbet_cli.kernels.tiles import Flat, Tokens, first_order, flat, flat_tiles, lanes_back, new_tokens, share, shares

X, Y, Z = range(3)
FIXED, INPUT, ANGLE = range(3)
SQUARE, REAL, IMAGINARY = range(3)
_GAP = 43  # vectors between two states. Addresses that differ by a power of two compete for the cache.


class Program(NamedTuple):
    size: int  # amplitudes
    amplitude: bool  # start from the normalised input, not from |0…0⟩
    gates: np.ndarray  # (gates, 4): axis, source, index, number of pairs
    factors: np.ndarray  # (gates,): multiplies the source; a fixed gate's angle
    pairs: np.ndarray  # (gates, size): where each pair's two amplitudes are stored
    gate_ends: np.ndarray  # (circuits + 1,): the end of the encoding's gates, then of each circuit's
    output_ends: np.ndarray  # (circuits + 1,), from 0
    kinds: np.ndarray  # (outputs,)
    term_ends: np.ndarray  # (outputs + 1,), from 0
    terms: np.ndarray  # (terms, 2): where a term's two amplitudes are stored
    weights: np.ndarray  # (terms,)


@inlined
def _turn(axis: int, c: Vector, s: Vector, psi: Flat, a: int, b: int) -> None:
    ar, ai, br, bi = load(psi, a), load(psi, a + 1), load(psi, b), load(psi, b + 1)
    if axis == X:
        store(psi, a, c * ar + s * bi)
        store(psi, a + 1, c * ai - s * br)
        store(psi, b, c * br + s * ai)
        store(psi, b + 1, c * bi - s * ar)
    elif axis == Y:
        store(psi, a, c * ar - s * br)
        store(psi, a + 1, c * ai - s * bi)
        store(psi, b, c * br + s * ar)
        store(psi, b + 1, c * bi + s * ai)
    else:  # diag(1, e^iθ): RZ up to a global phase, at half the cost
        store(psi, b, c * br - s * bi)
        store(psi, b + 1, c * bi + s * br)


@inlined
def _sweep(axis: int, c: Vector, s: Vector, psi: Flat, pairs: np.ndarray, at: int, count: int) -> None:
    for k in range(at, at + 2 * count, 2):
        _turn(axis, c, s, psi, scalar(pairs, k), scalar(pairs, k + 1))


@inlined
def _sweep_back(
    axis: int, c: Vector, s: Vector, psi: Flat, lam: Flat, pairs: np.ndarray, at: int, count: int
) -> Vector:
    """Undo a rotation on the state and on its gradient, and return the gradient of its angle."""
    up = down = splat(0)
    for k in range(at, at + 2 * count, 2):
        a, b = scalar(pairs, k), scalar(pairs, k + 1)
        if axis == X:
            up += load(lam, a) * load(psi, b + 1) + load(lam, b) * load(psi, a + 1)
            down += load(lam, a + 1) * load(psi, b) + load(lam, b + 1) * load(psi, a)
        elif axis == Y:
            up += load(lam, b) * load(psi, a) + load(lam, b + 1) * load(psi, a + 1)
            down += load(lam, a) * load(psi, b) + load(lam, a + 1) * load(psi, b + 1)
        else:
            up += load(lam, b + 1) * load(psi, b)
            down += load(lam, b) * load(psi, b + 1)
        _turn(axis, c, s, psi, a, b)
        _turn(axis, c, s, lam, a, b)
    return (up - down) * (1.0 if axis == Z else 0.5)


@inlined
def _coefficients(p: Program, gate: int, x: Flat, at: int, angles: Flat) -> tuple[Vector, Vector]:
    theta, source, index = splat(p.factors[gate]), p.gates[gate, 1], p.gates[gate, 2]
    if source == INPUT:
        theta *= load(x, at + index)
    elif source == ANGLE:
        theta *= scalar(angles, index)
    c, s = half_angle(theta)
    return (c * c - s * s, c * s * 2) if p.gates[gate, 0] == Z else (c, s)


@leaf
def _evolve(p: Program, start: int, stop: int, x: Flat, at: int, angles: Flat, psi: Flat) -> None:
    for gate in range(start, stop):
        c, s = _coefficients(p, gate, x, at, angles)
        axis, count = p.gates[gate, 0], p.gates[gate, 3]
        if axis == X:  # A literal axis gives each loop its own branch-free code.
            _sweep(X, c, s, psi, p.pairs, gate * p.size, count)
        elif axis == Y:
            _sweep(Y, c, s, psi, p.pairs, gate * p.size, count)
        else:
            _sweep(Z, c, s, psi, p.pairs, gate * p.size, count)


@leaf
def _evolve_back(
    p: Program, start: int, stop: int, x: Flat, at: int, angles: Flat, psi: Flat, lam: Flat,
    to_x: Flat, to_angles: Flat,
) -> None:  # fmt: skip
    for gate in range(stop - 1, start - 1, -1):
        c, s = _coefficients(p, gate, x, at, angles)
        axis, source, index, count = p.gates[gate, 0], p.gates[gate, 1], p.gates[gate, 2], p.gates[gate, 3]
        if axis == X:
            slope = _sweep_back(X, c, 0 - s, psi, lam, p.pairs, gate * p.size, count)
        elif axis == Y:
            slope = _sweep_back(Y, c, 0 - s, psi, lam, p.pairs, gate * p.size, count)
        else:
            slope = _sweep_back(Z, c, 0 - s, psi, lam, p.pairs, gate * p.size, count)
        if source == INPUT:
            store(to_x, at + index, load(to_x, at + index) + slope * p.factors[gate])
        elif source == ANGLE:
            store(to_angles, index, load(to_angles, index) + slope * p.factors[gate])


@inlined
def _length(x: Flat, at: int, n: int) -> tuple[Vector, Vector]:
    """1 / ‖x‖ (0 for a zero vector), and 1 where x is a zero vector (else 0)."""
    square = splat(0)
    for i in range(at, at + n):
        square += load(x, i) * load(x, i)
    return if_less(square, 1e-36, 0, 1 / sqrt(square)), if_less(square, 1e-36, 1, 0)


@leaf
def _encode(p: Program, x: Flat, at: int, n: int, angles: Flat, psi: Flat) -> None:
    for i in range(2 * p.size):
        store(psi, i, splat(0))
    if p.amplitude:
        inverse, empty = _length(x, at, n)
        for i in range(n):
            store(psi, 2 * i, load(x, at + i) * inverse)
        store(psi, 0, load(psi, 0) + empty)
    else:
        store(psi, 0, splat(1))
    _evolve(p, 0, p.gate_ends[0], x, at, angles, psi)


@inlined
def _branch(p: Program, circuit: int, x: Flat, at: int, angles: Flat, encoded: Flat, psi: Flat) -> None:
    for i in range(2 * p.size):
        store(psi, i, load(encoded, i))
    _evolve(p, p.gate_ends[circuit], p.gate_ends[circuit + 1], x, at, angles, psi)


@inlined
def _expectation(kind: int, p: Program, output: int, psi: Flat) -> Vector:
    value = splat(0)
    for term in range(p.term_ends[output], p.term_ends[output + 1]):
        a, b, weight = scalar(p.terms, 2 * term), scalar(p.terms, 2 * term + 1), scalar(p.weights, term)
        if kind == SQUARE:
            value += (load(psi, a) * load(psi, a) + load(psi, a + 1) * load(psi, a + 1)) * weight
        elif kind == REAL:
            value += (load(psi, a) * load(psi, b) + load(psi, a + 1) * load(psi, b + 1)) * weight
        else:
            value += (load(psi, a) * load(psi, b + 1) - load(psi, a + 1) * load(psi, b)) * weight
    return value


@leaf
def _expectation_back(p: Program, output: int, grad: Flat, at: int, psi: Flat, lam: Flat) -> None:
    kind, outer = p.kinds[output], load(grad, at)
    for term in range(p.term_ends[output], p.term_ends[output + 1]):
        a, b, g = scalar(p.terms, 2 * term), scalar(p.terms, 2 * term + 1), outer * scalar(p.weights, term)
        if kind == SQUARE:
            store(lam, a, load(lam, a) + (g + g) * load(psi, a))
            store(lam, a + 1, load(lam, a + 1) + (g + g) * load(psi, a + 1))
        elif kind == REAL:
            store(lam, a, load(lam, a) + g * load(psi, b))
            store(lam, a + 1, load(lam, a + 1) + g * load(psi, b + 1))
            store(lam, b, load(lam, b) + g * load(psi, a))
            store(lam, b + 1, load(lam, b + 1) + g * load(psi, a + 1))
        else:
            store(lam, a, load(lam, a) + g * load(psi, b + 1))
            store(lam, a + 1, load(lam, a + 1) - g * load(psi, b))
            store(lam, b, load(lam, b) - g * load(psi, a + 1))
            store(lam, b + 1, load(lam, b + 1) + g * load(psi, a))


@routine
def _states(p: Program, count: int) -> Flat:
    """Room for so many. Each vector fills one cache line, where a plain array's may straddle two."""
    length = (2 * p.size + _GAP) * LANES
    room = np.empty(count * length + LANES, np.float32)
    first = -np.int64(room.ctypes.data // 4) % LANES
    return room[first : first + count * length].reshape(count, length)


@routine
def _forward_share(p: Program, x: Flat, n: int, angles: Flat, out: Flat, start: int, stop: int) -> None:
    work = _states(p, 2)
    encoded, psi = work[0], work[1]
    all_tiles = x.size // (n * LANES)
    for tile in range(start, stop):
        _encode(p, x, tile * n, n, angles, encoded)
        for circuit in range(len(p.gate_ends) - 1):
            _branch(p, circuit, x, tile * n, angles, encoded, psi)
            low, high = p.output_ends[circuit], p.output_ends[circuit + 1]
            to = low * all_tiles + tile * (high - low) - low
            for output in range(low, high):
                if p.kinds[output] == SQUARE:
                    store(out, to + output, _expectation(SQUARE, p, output, psi))
                elif p.kinds[output] == REAL:
                    store(out, to + output, _expectation(REAL, p, output, psi))
                else:
                    store(out, to + output, _expectation(IMAGINARY, p, output, psi))


@routine
def _backward_share(
    p: Program, x: Flat, n: int, angles: Flat, grad: Flat, to_x: Flat, sums: Flat, start: int, stop: int
) -> None:
    work = _states(p, 4)
    encoded, to_encoded, psi, lam = work[0], work[1], work[2], work[3]
    to_angles = np.zeros(sums.size * LANES, np.float32)
    all_tiles = x.size // (n * LANES)
    for tile in range(start, stop):
        at = tile * n
        for i in range(at, at + n):
            store(to_x, i, splat(0))
        _encode(p, x, at, n, angles, encoded)
        to_encoded[: 2 * p.size * LANES] = 0
        for circuit in range(len(p.gate_ends) - 1):
            _branch(p, circuit, x, at, angles, encoded, psi)
            lam[: 2 * p.size * LANES] = 0
            low, high = p.output_ends[circuit], p.output_ends[circuit + 1]
            for output in range(low, high):
                _expectation_back(p, output, grad, low * all_tiles + tile * (high - low) + output - low, psi, lam)
            _evolve_back(p, p.gate_ends[circuit], p.gate_ends[circuit + 1], x, at, angles, psi, lam, to_x, to_angles)
            for i in range(2 * p.size):
                store(to_encoded, i, load(to_encoded, i) + load(lam, i))
        _evolve_back(p, 0, p.gate_ends[0], x, at, angles, encoded, to_encoded, to_x, to_angles)
        if p.amplitude:
            inverse, along = _length(x, at, n)[0], splat(0)
            for i in range(n):
                along += load(to_encoded, 2 * i) * load(x, at + i) * inverse
            for i in range(n):
                across = load(to_encoded, 2 * i) - load(x, at + i) * inverse * along
                store(to_x, at + i, load(to_x, at + i) + across * inverse)
    for i in range(sums.size):
        sums[i] = total(load(to_angles, i))


@parallel
def _forward(p: Program, x: Flat, n: int, angles: Flat, out: Flat, tiles: int, parts: int) -> None:
    for job in prange(len(angles) * parts):
        member, start, stop = share(job, tiles, parts)
        _forward_share(p, x, n, angles[member], out, start, stop)


@parallel
def _backward(
    p: Program, x: Flat, n: int, angles: Flat, grad: Flat, to_x: Flat, sums: Flat, tiles: int, parts: int
) -> None:
    for job in prange(len(sums)):
        member, start, stop = share(job, tiles, parts)
        _backward_share(p, x, n, angles[member], grad, to_x, sums[job], start, stop)


class Simulate(torch.autograd.Function):
    """Run a program on tiled inputs, given its circuits' angles joined end to end."""

    @staticmethod
    def forward(ctx: Any, program: Program, x: Tokens, angles: Tensor) -> tuple[Tokens, ...]:
        members, groups, _, tokens, n = x.shape
        tiles = groups * tokens
        ends = (program.output_ends * (members * tiles * LANES)).tolist()
        out = x.new_empty(ends[-1])
        _forward(program, flat_tiles(x), n, flat(angles).reshape(angles.shape), flat(out), tiles, shares(tiles))
        ctx.save_for_backward(x, angles)
        ctx.program = program
        return tuple(lanes_back(out[a:b].view(members, groups, tokens, -1, LANES)) for a, b in pairwise(ends))

    @staticmethod
    @first_order
    def backward(ctx: Any, *grads: Tokens) -> tuple[Tensor | None, ...]:
        x, angles = ctx.saved_tensors
        members, groups, _, tokens, n = x.shape
        tiles, parts = groups * tokens, shares(groups * tokens)
        grad = np.concatenate([flat_tiles(each) for each in grads])
        to_x = new_tokens(members, groups, tokens, n)
        sums = np.empty((members * parts, angles.shape[1]), np.float32)
        own = flat(angles).reshape(angles.shape)
        _backward(ctx.program, flat_tiles(x), n, own, grad, flat_tiles(to_x), sums, tiles, parts)
        return None, to_x, torch.from_numpy(sums.reshape(members, parts, angles.shape[1]).sum(1))
