"""The built-in measurements, and the circuits that a model is made of."""

import math
from collections.abc import Iterator
from itertools import combinations, count, islice

from qbet_cli.config.specs import Model
from qbet_cli.quantum.ansatze import ansatz_gates
from qbet_cli.quantum.circuit import Circuit, Gate, angle, cnot, feature, rx, ry, rz
from qbet_cli.quantum.encodings import encoding_gates


def _rot_layers(depth: int) -> Iterator[Gate]:
    index = count()
    for _ in range(depth):
        yield from (turn(wire, angle(next(index))) for wire in (0, 1) for turn in (rz, ry, rz))
        yield cnot(0, 1)


def pauli_strings(measurement: str, qubits: int, width: int) -> tuple[str, ...]:
    """The strings of a measurement; none for `probs`."""

    def string(letter: str, *wires: int) -> str:
        return "".join(letter if wire in wires else "I" for wire in range(qubits))

    if measurement == "paulis":
        subsets = (each for size in range(1, qubits + 1) for each in combinations(range(qubits), size))
        return tuple(islice((string(letter, *wires) for wires in subsets for letter in "ZXY"), width))
    if measurement == "anticommuting":
        return (*(("Z" * i + end).ljust(qubits, "I") for i in range(qubits) for end in "XY"), "Z" * qubits)
    return tuple(string("Z", wire) for wire in range({"z0": 1, "z": qubits, "probs": 0}[measurement]))


def _ablated(model: Model, gates: tuple[Gate, ...]) -> tuple[Gate, ...]:
    return tuple(gate for gate in gates if model.ablate != "unentangled" or len(gate.wires) == 1)


def attention_circuits(model: Model) -> tuple[Circuit, Circuit]:
    """The circuit of the query and the key, and that of the value."""
    assert model.encoding and model.ansatz and model.qubits and model.width and model.reps is not None
    assert model.query_key and model.measurement
    qubits, width = model.qubits, model.width
    encoding = _ablated(model, encoding_gates(model.encoding, width, qubits))
    ansatz = _ablated(model, ansatz_gates(model.ansatz, qubits, model.reps))
    amplitude = model.encoding.function == "amplitude" and not model.encoding.file

    def measuring(measurement: str) -> Circuit:
        paulis = pauli_strings(measurement, qubits, width)
        return Circuit(qubits, width, amplitude, encoding, ansatz, paulis, () if paulis else tuple(range(qubits)))

    return measuring(model.query_key), measuring(model.measurement)


def vqc_circuit(model: Model) -> Circuit:
    assert model.depth
    return Circuit(
        2,
        2,
        False,
        (rx(0, feature(0, math.pi)), rx(1, feature(1, math.pi))),
        _ablated(model, tuple(_rot_layers(model.depth))),
        ("ZI",),
    )
