"""Circuits in Qiskit's terms. Qiskit's bit 0 is the least significant, so outcomes are read in reverse."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from torch import Tensor

from qbet_cli.quantum.circuit import ROTATIONS, Circuit, Product, Value
from qbet_cli.quantum.evolution import Rows
from qbet_cli.quantum.preparation import preparation_angles, with_template
from qbet_cli.quantum.qasm import GATE_NAMES


def _turn(value: Value | Product, parameters: ParameterVector, inputs: int) -> Any:
    if value.source == "fixed":
        return value.factor
    turn = parameters[inputs + value.place if value.source == "angle" else value.place]
    if isinstance(value, Product):
        turn = turn * parameters[value.other]
    return turn if value.factor == 1 else turn * value.factor


def to_qiskit(circuit: Circuit) -> QuantumCircuit:
    """Without measurements. Its one parameter vector holds the inputs, then the angles."""
    circuit = with_template(circuit)
    parameters = ParameterVector("p", circuit.inputs + circuit.angles)
    out = QuantumCircuit(circuit.qubits, len(circuit.measured))
    for name, wires, value in circuit.encoding + circuit.ansatz:
        turn = [_turn(value, parameters, circuit.inputs)] if name in ROTATIONS else []
        getattr(out, GATE_NAMES[name])(*turn, *wires)
    return out


def lowest_bit_first(circuit: Circuit) -> Sequence[int]:
    return circuit.measured[::-1]


def bindings(circuit: Circuit, built: QuantumCircuit, x: Rows, angles: Tensor) -> np.ndarray:
    """For each member's each row, the values of the parameters that transpiling left in `built`."""
    inputs = x.cpu().double().flatten(0, 1).numpy()
    inputs = preparation_angles(inputs, circuit.qubits) if circuit.amplitude else inputs
    values = np.hstack([inputs, np.repeat(angles.cpu().double().numpy(), x.shape[1], 0)])
    return values[:, [parameter.index for parameter in built.parameters]]
