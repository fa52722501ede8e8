"""The built-in encodings, ansätze and measurements, and the circuits that a model is made of."""

import math
from collections.abc import Iterator
from itertools import combinations, count, islice, pairwise
from typing import Any

from qbet_cli.config.plugins import call
from qbet_cli.config.specs import Model, Part
from qbet_cli.errors import QbetError
from qbet_cli.quantum.circuit import Circuit, Gate, angle, cnot, feature, rx, ry, rz


def _amplitude(width: int, qubits: int) -> list[Gate]:
    return []


def _angle(width: int, qubits: int, factor: float = 1.0) -> list[Gate]:
    return [rx(i, feature(i, factor)) for i in range(width)]


def _feature_map(width: int, qubits: int, chain: bool = False) -> Iterator[Gate]:
    """Layers of RX, RY and CNOTs. The zeros that pad the last layer need no gate."""
    for start in range(0, width, 2 * qubits):
        for i in range(min(2 * qubits, width - start)):
            yield (rx if i < qubits else ry)(i % qubits, feature(start + i))
        yield from (cnot(*pair) for pair in (pairwise(range(qubits)) if chain else combinations(range(qubits), 2)))


def _yz(qubits: int, reps: int, entangle: bool = True) -> Iterator[Gate]:
    index = count()
    for layer in range(reps + 1):
        for wire in range(qubits):
            yield from (ry(wire, angle(next(index))), rz(wire, angle(next(index))))
        if entangle and layer < reps and qubits > 1:
            yield from (cnot(wire, (wire + 1) % qubits) for wire in range(qubits))


def _rot_layers(depth: int) -> Iterator[Gate]:
    index = count()
    for _ in range(depth):
        yield from (turn(wire, angle(next(index))) for wire in (0, 1) for turn in (rz, ry, rz))
        yield cnot(0, 1)


ENCODINGS: dict[str, Any] = {"amplitude": _amplitude, "angle": _angle, "feature_map": _feature_map}
ANSATZE: dict[str, Any] = {"yz": _yz}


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


def _gates(
    part: Part, built_in: dict[str, Any], arguments: tuple[int, int], qubits: int, inputs: int | None
) -> tuple[Gate, ...]:
    """A part's gates, checked, since the kernels trust their indices. An ansatz has no `inputs`."""
    gates = tuple(call(part, built_in, *arguments))
    allowed = "angle" if inputs is None else "input"
    for gate in gates:
        if not isinstance(gate, Gate):
            raise QbetError(f"{part.name} gave {gate!r}; build gates with the functions of qbet_cli.quantum.")
        if len(set(gate.wires)) != len(gate.wires) or not all(0 <= wire < qubits for wire in gate.wires):
            raise QbetError(f"{part.name} puts {gate.name} on wires {gate.wires}, but there are {qubits} qubits.")
        if gate.value.source not in ("fixed", allowed):
            raise QbetError(f"{part.name}: an encoding takes feature(i), and an ansatz angle(i), not the other.")
        if not 0 <= gate.value.place < (inputs or len(gates)):
            raise QbetError(f"{part.name} uses {allowed} {gate.value.place}, which is out of range.")
    return gates


def _ablated(model: Model, gates: tuple[Gate, ...]) -> tuple[Gate, ...]:
    return tuple(gate for gate in gates if model.ablate != "unentangled" or len(gate.wires) == 1)


def attention_circuits(model: Model) -> tuple[Circuit, Circuit]:
    """The circuit of the query and the key, and that of the value."""
    assert model.encoding and model.ansatz and model.qubits and model.width and model.reps is not None
    assert model.query_key and model.measurement
    qubits, width = model.qubits, model.width
    encoding = _ablated(model, _gates(model.encoding, ENCODINGS, (width, qubits), qubits, width))
    ansatz = _ablated(model, _gates(model.ansatz, ANSATZE, (qubits, model.reps), qubits, None))
    amplitude = model.encoding.function == "amplitude" and not model.encoding.file

    def measuring(measurement: str) -> Circuit:
        paulis = pauli_strings(measurement, qubits, width)
        return Circuit(qubits, width, amplitude, encoding, ansatz, paulis, () if paulis else tuple(range(qubits)))

    return measuring(model.query_key), measuring(model.measurement)


def vqc_circuit(model: Model) -> Circuit:
    assert model.depth
    return Circuit(2, 2, False, tuple(_angle(2, 2, math.pi)), _ablated(model, tuple(_rot_layers(model.depth))), ("ZI",))
