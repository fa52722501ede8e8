"""PennyLane's `default.qubit`: the slow, independent reference."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pennylane as qml
import torch
from torch import Tensor

from qbet_cli.quantum.backends.base import Runner
from qbet_cli.quantum.backends.sampling import Sampler
from qbet_cli.quantum.circuit import ROTATIONS, Circuit, Product, Value
from qbet_cli.quantum.evolution import Rows
from qbet_cli.quantum.plain import normalised


def _turn(value: Value | Product, x: Any, angles: Any) -> Any:
    if isinstance(value, Product):
        return x[..., value.place] * x[..., value.other] * value.factor
    if value.source == "input":
        return x[..., value.place] * value.factor
    if value.source == "angle":
        return angles[value.place] * value.factor
    return value.factor


def operations(circuit: Circuit, x: Any, angles: Any) -> None:
    """Queue the circuit's gates. For amplitude encoding, `x` is already normalised and padded."""
    if circuit.amplitude:
        qml.StatePrep(x, wires=range(circuit.qubits), validate_norm=False)
    for name, wires, value in circuit.encoding + circuit.ansatz:
        if name in ROTATIONS:
            getattr(qml, name)(_turn(value, x, angles), wires=wires)
        else:
            getattr(qml, name)(wires=wires)


def measurements(circuit: Circuit) -> list[Any]:
    if not circuit.paulis:
        return [qml.probs(wires=circuit.measured)]
    return [qml.expval(qml.pauli.string_to_pauli_word(string)) for string in circuit.paulis]


def _run(circuit: Circuit, x: Tensor, angles: Tensor, shots: int | None = None, seed: Any = 0) -> Tensor:
    def describe(x: Tensor, angles: Tensor) -> list[Any]:
        operations(circuit, x, angles)
        return measurements(circuit)

    rows = x.cpu().double()
    if circuit.amplitude:  # PennyLane's own normalising gives NaN at 0 and a wrong gradient at norm 1.
        rows = torch.nn.functional.pad(normalised(rows), (0, 2**circuit.qubits - circuit.inputs))
    device = qml.device("default.qubit", wires=circuit.qubits, seed=seed)
    node = qml.QNode(describe, device, interface="torch", shots=shots, diff_method=None if shots else "backprop")
    return torch.cat([each.reshape(len(x), -1) for each in node(rows, angles.cpu().double())], 1)


class PennyLane(Runner):
    def run_rows(self, circuits: tuple[Circuit, ...], x: Rows, angles: Sequence[Tensor]) -> Sequence[Rows]:
        return [
            torch.stack([_run(circuit, *member) for member in zip(x, own, strict=True)]).to(x)
            for circuit, own in zip(circuits, angles, strict=True)
        ]


class PennyLaneShots(Sampler):
    def frequencies(self, circuits: tuple[Circuit, ...], x: Rows, angles: Sequence[Tensor]) -> list[np.ndarray]:
        return [
            np.stack([_run(circuit, x[i], own[i], self.shots, self.generator(i, len(x))) for i in range(len(x))])
            for circuit, own in zip(circuits, angles, strict=True)
        ]
