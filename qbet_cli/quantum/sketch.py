"""A circuit as far as a figure needs it. It is stored with a run, so that a report needs none of the model's code."""

import json
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from qbet_cli.quantum.circuit import Circuit

SKETCHES = "circuits"  # the name of their array
_MOST_GATES = 400


class SketchedGate(NamedTuple):
    name: str
    wires: list[int]
    source: str  # of its angle: fixed, input, product or angle


class Sketch(NamedTuple):
    name: str
    qubits: int
    amplitude: bool
    gates: list[SketchedGate]  # the first of them
    all_gates: int
    measured: dict[str, str]  # by wire: the Pauli letters that are read there, or "p" for probabilities


def _sketch(name: str, circuit: Circuit) -> Sketch:
    gates = circuit.encoding + circuit.ansatz
    measured = dict.fromkeys(map(str, circuit.measured), "p")
    for wire in range(circuit.qubits):
        letters = sorted({string[wire] for string in circuit.paulis} - {"I"})
        if letters:
            measured[str(wire)] = "".join(letters)
    first = [SketchedGate(gate.name, list(gate.wires), gate.value.source) for gate in gates[:_MOST_GATES]]
    return Sketch(name, circuit.qubits, circuit.amplitude, first, len(gates), measured)


def sketched(circuits: Mapping[str, Circuit]) -> np.ndarray:
    """Each different circuit once, under the last parts of the names that it has."""
    names: dict[Circuit, dict[str, None]] = {}
    for path, circuit in circuits.items():
        names.setdefault(circuit, {})[path.rpartition(".")[2]] = None
    return np.array(json.dumps([_sketch(" and ".join(own), circuit) for circuit, own in names.items()]).encode())


def sketches_in(array: np.ndarray) -> list[Sketch]:
    sketches = [Sketch(*each) for each in json.loads(array.item())]
    return [each._replace(gates=[SketchedGate(*gate) for gate in each.gates]) for each in sketches]
