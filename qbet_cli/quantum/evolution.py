"""Applying gates to states in plain PyTorch, for any device and precision.

The rotations between two runs of CNOTs are a *layer*, which becomes one matrix for every three wires. A run of CNOTs
becomes one permutation.
"""

from collections.abc import Iterator
from functools import lru_cache, reduce
from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Complex, Float
from torch import Tensor

from qbet_cli.quantum.circuit import ROTATIONS, Gate, cnot_permutation, elementary

States = Complex[Tensor, "members rows amplitudes"]
Rows = Float[Tensor, "members rows width"]

_GENERATORS = -1j * np.array([[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])


class _Rotations(NamedTuple):
    """A (layers, turns, qubits) grid, filled out with rotations by zero."""

    places: Tensor  # into the values with a 1 appended, which fixed angles use
    halves: Tensor
    generators: Tensor


class _Plan(NamedTuple):
    stages: list[Tensor | None]  # a permutation, or None for the next layer
    rotations: _Rotations


def _rotations(layers: list[list[Gate]], qubits: int, device: torch.device, dtype: torch.dtype) -> _Rotations:
    cells: dict[tuple[int, int, int], Gate] = {}
    for layer, gates in enumerate(layers):
        turns = [0] * qubits
        for gate in gates:
            (wire,) = gate.wires
            cells[layer, turns[wire], wire] = gate
            turns[wire] += 1
    shape = (len(layers), 1 + max((turn for _, turn, _ in cells), default=0), qubits)
    places, halves, axes = np.full(shape, -1), np.zeros(shape), np.zeros(shape, int)
    for cell, gate in cells.items():
        places[cell] = -1 if gate.value.source == "fixed" else gate.value.place
        halves[cell], axes[cell] = gate.value.factor / 2, ROTATIONS.index(gate.name)
    return _Rotations(
        torch.as_tensor(places, device=device),
        torch.as_tensor(halves, dtype=dtype, device=device),
        torch.as_tensor(_GENERATORS[axes], dtype=dtype.to_complex(), device=device),
    )


@lru_cache(maxsize=512)
@torch.inference_mode(False)  # Screening may fill the cache, and training then reads it.
def _plan(gates: tuple[Gate, ...], qubits: int, device: torch.device, dtype: torch.dtype) -> _Plan:
    sources = {gate.value.source for gate in gates} - {"fixed"}
    assert sources <= {"input"} or sources <= {"angle"}, "One table of values cannot serve both inputs and angles."
    stages: list[Tensor | None] = []
    layers = []
    for entangling, run in groupby(elementary(gates), lambda gate: gate.name == "CNOT"):
        if entangling:
            source = reduce(lambda a, b: a[b], (cnot_permutation(qubits, *gate.wires) for gate in run))
            stages.append(torch.as_tensor(source, device=device))
        else:
            stages.append(None)
            layers.append(list(run))
    return _Plan(stages, _rotations(layers, qubits, device, dtype))


def _kron(a: Tensor, b: Tensor) -> Tensor:
    return (a[..., :, None, :, None] * b[..., None, :, None, :]).flatten(-4, -3).flatten(-2)


def _matrices(rotations: _Rotations, values: Rows) -> Iterator[tuple[Tensor, ...]]:
    """For each layer, a matrix (members, rows, 8, 8) for every three wires.

    A GPU's time goes by the number of operations, so all layers are built at once. Where each row has values of its
    own, that would take too much memory.
    """
    values = torch.nn.functional.pad(values, (0, 1), value=1.0)
    identity = torch.eye(2, device=values.device)
    at_once = len(rotations.places) if values.shape[1] == 1 else 1
    for places, halves, generators in zip(*(table.split(at_once) for table in rotations), strict=True):
        half = (values[..., places] * halves)[..., None, None]
        turns = half.cos() * identity + half.sin() * generators  # (members, rows, layers, turns, qubits, 2, 2)
        wires = reduce(lambda u, v: (v[..., None] * u[..., None, :, :]).sum(-2), turns.unbind(3))
        blocks = [reduce(_kron, three.unbind(3)) for three in wires.split(3, 3)]
        yield from zip(*(block.unbind(2) for block in blocks), strict=True)


def evolve(states: States, gates: tuple[Gate, ...], values: Rows) -> States:
    """Apply gates whose angles come from `values`, which has one row or one for each state."""
    qubits = states.shape[-1].bit_length() - 1
    plan = _plan(gates, qubits, values.device, values.dtype)
    layers = _matrices(plan.rotations, values)
    for permutation in plan.stages:
        if permutation is not None:
            states = states.gather(-1, permutation.expand(states.shape))
            continue
        for matrix in next(layers):
            # It acts on the leading wires and moves them last, so a layer's matrices together restore the order.
            leading = states.unflatten(-1, (matrix.shape[-1], -1)).mT
            states = (leading.reshape(*matrix.shape[:2], -1, matrix.shape[-1]) @ matrix.mT).reshape(states.shape)
    return states
