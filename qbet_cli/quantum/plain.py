"""The native simulator in plain PyTorch, for any device and precision.

Rotations between CNOTs are merged into one matrix for every three wires, and a run of CNOTs into
one permutation. With more inputs than amplitudes, the unitary of an ansatz that does not read
the input is built once.
"""

from collections.abc import Sequence
from functools import lru_cache, reduce
from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Complex, Float
from torch import Tensor

from qbet_cli.quantum.circuit import ROTATIONS, Circuit, Gate, cnot_permutation, elementary
from qbet_cli.quantum.products import with_products

States = Complex[Tensor, "members rows amplitudes"]
Rows = Float[Tensor, "members rows width"]

_GENERATORS = -1j * np.array([[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])


class _Layer(NamedTuple):
    """Rotations as a (turns, qubits) grid, filled out with rotations by zero."""

    places: Tensor  # into the values with a 1 appended, which fixed angles use
    halves: Tensor
    generators: Tensor


@lru_cache(maxsize=512)
@torch.inference_mode(False)  # Screening may fill the cache, and training then reads it.
def _stages(gates: tuple[Gate, ...], qubits: int, device: torch.device, dtype: torch.dtype) -> list[_Layer | Tensor]:
    sources = {gate.value.source for gate in gates} - {"fixed"}
    assert sources <= {"input"} or sources <= {"angle"}, "One table of values cannot serve both inputs and angles."
    stages: list[_Layer | Tensor] = []
    for entangling, group in groupby(elementary(gates), lambda gate: gate.name == "CNOT"):
        run = list(group)
        if entangling:
            source = reduce(lambda a, b: a[b], (cnot_permutation(qubits, *gate.wires) for gate in run))
            stages.append(torch.as_tensor(source, device=device))
            continue
        on_wire = [[gate for gate in run if gate.wires == (wire,)] for wire in range(qubits)]
        shape = (max(map(len, on_wire)), qubits)
        places, halves, axes = np.full(shape, -1), np.zeros(shape), np.zeros(shape, int)
        for wire, turns in enumerate(on_wire):
            for turn, gate in enumerate(turns):
                places[turn, wire] = -1 if gate.value.source == "fixed" else gate.value.place
                halves[turn, wire], axes[turn, wire] = gate.value.factor / 2, ROTATIONS.index(gate.name)
        tables = ((places, torch.long), (halves, dtype), (_GENERATORS[axes], dtype.to_complex()))
        stages.append(_Layer(*(torch.as_tensor(table, dtype=kind, device=device) for table, kind in tables)))
    return stages


def _kron(a: Tensor, b: Tensor) -> Tensor:
    return (a[..., :, None, :, None] * b[..., None, :, None, :]).flatten(-4, -3).flatten(-2)


def evolve(states: States, gates: tuple[Gate, ...], values: Rows) -> States:
    """Apply gates whose angles come from `values`, which has one row or one for each state."""
    qubits = states.shape[-1].bit_length() - 1
    values = torch.cat([values, values.new_ones(*values.shape[:2], 1)], -1)
    for stage in _stages(gates, qubits, values.device, values.dtype):
        if isinstance(stage, Tensor):
            states = states[..., stage]
            continue
        half = (values[..., stage.places] * stage.halves)[..., None, None]
        turns = half.cos() * torch.eye(2, device=half.device) + half.sin() * stage.generators
        wires = reduce(lambda u, v: (v[..., None] * u[..., None, :, :]).sum(-2), turns.unbind(2))
        for block in wires.split(3, 2):
            # The block acts on the leading wires and moves them last, so all blocks restore the order.
            matrix = reduce(_kron, block.unbind(2))
            leading = states.unflatten(-1, (matrix.shape[-1], -1)).mT
            states = (leading.reshape(*matrix.shape[:2], -1, matrix.shape[-1]) @ matrix.mT).reshape(states.shape)
    return states


@lru_cache(maxsize=128)
def _stretches(gates: tuple[Gate, ...]) -> list[tuple[str, tuple[Gate, ...]]]:
    """The gates, cut wherever the source of their values changes between "input" and "angle"."""
    stretches: list[tuple[str, list[Gate]]] = [("angle", [])]
    for gate in gates:
        if gate.value.source not in ("fixed", stretches[-1][0]):
            stretches.append((gate.value.source, []))
        stretches[-1][1].append(gate)
    return [(source, tuple(stretch)) for source, stretch in stretches]


def normalised(x: Tensor) -> Tensor:
    """x / ‖x‖ along the last axis. A zero vector gives the first basis state, with zero gradient."""
    square = x.square().sum(-1, keepdim=True)
    empty = square < 1e-36
    first = torch.arange(x.shape[-1], device=x.device) == 0
    return torch.where(empty, first.to(x.dtype), x * square.masked_fill(empty, 1).rsqrt())


def _encode(circuit: Circuit, x: Rows) -> States:
    start = normalised(x) if circuit.amplitude else torch.ones_like(x[..., :1])
    states = torch.nn.functional.pad(start, (0, 2**circuit.qubits - start.shape[-1])).to(x.dtype.to_complex())
    return evolve(states, circuit.encoding, x)


@lru_cache(maxsize=128)
@torch.inference_mode(False)
def _readout(circuit: Circuit, device: torch.device, dtype: torch.dtype) -> tuple[list[Tensor | None], Tensor]:
    weights = [
        s.weights if s.weights is None else torch.as_tensor(s.weights, dtype=dtype, device=device)
        for s in circuit.settings
    ]
    return weights, torch.as_tensor(np.argsort([o for s in circuit.settings for o in s.outputs]), device=device)


def _measure(circuit: Circuit, states: States, angles: Rows) -> Rows:
    weights, order = _readout(circuit, angles.device, angles.dtype)
    outputs = []
    for setting, matrix in zip(circuit.settings, weights, strict=True):
        turned = evolve(states, setting.circuit.ansatz[len(circuit.ansatz) :], angles)
        chances = (turned.real.square() + turned.imag.square()).unflatten(-1, [2] * circuit.qubits)
        if others := [2 + w for w in range(circuit.qubits) if w not in setting.circuit.measured]:
            chances = chances.sum(others)
        outputs.append(chances.flatten(2) if matrix is None else chances.flatten(2) @ matrix)
    return torch.cat(outputs, -1)[..., order]


def simulate(circuits: Sequence[Circuit], x: Rows, angles: Sequence[Tensor]) -> list[Rows]:
    circuits, x = with_products(tuple(circuits), x, axis=2)
    encoded = _encode(circuits[0], x)
    members, rows, size = encoded.shape
    outputs = []
    for circuit, own in zip(circuits, angles, strict=True):
        stretches = _stretches(circuit.effective_ansatz)
        if len(stretches) == 1 and rows > size and size <= 256:
            basis = torch.eye(size, dtype=encoded.dtype, device=x.device).expand(members, -1, -1)
            states = encoded @ evolve(basis, circuit.effective_ansatz, own[:, None])
        else:
            states = encoded
            for source, gates in stretches:
                states = evolve(states, gates, x if source == "input" else own[:, None])
        outputs.append(_measure(circuit, states, own[:, None]))
    return outputs
