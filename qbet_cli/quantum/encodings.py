"""Encodings: the gates that put a vector of numbers into a circuit."""

from collections.abc import Iterator
from itertools import combinations, pairwise
from typing import Any

from qbet_cli.config.plugins import call
from qbet_cli.config.specs import Part
from qbet_cli.quantum.circuit import Gate, cnot, feature, h, product, rx, ry, rz, zz
from qbet_cli.quantum.importing import gates_of


def _dealt(width: int, qubits: int) -> list[list[int]]:
    """The features, dealt out to the wires in rounds. If they are too few for one round, they repeat."""
    places = [i % width for i in range(max(width, qubits))]
    return [places[start : start + qubits] for start in range(0, len(places), qubits)]


def _amplitude(width: int, qubits: int) -> list[Gate]:
    return []


def _angle(width: int, qubits: int, factor: float = 1.0) -> Iterator[Gate]:
    """RX(x_i) on wire i. Further rounds turn about Y, Z, X, …, since turns about one axis would only add."""
    for turn, places in enumerate(_dealt(width, qubits)):
        rotation = (rx, ry, rz)[turn % 3]
        for wire, place in enumerate(places):
            yield rotation(wire, feature(place, factor))


def _feature_map(width: int, qubits: int, chain: bool = False) -> Iterator[Gate]:
    """Layers of RX, RY and CNOTs. The zeros that pad the last layer need no gate."""
    for start in range(0, width, 2 * qubits):
        for i in range(min(2 * qubits, width - start)):
            yield (rx if i < qubits else ry)(i % qubits, feature(start + i))
        yield from (cnot(*pair) for pair in (pairwise(range(qubits)) if chain else combinations(range(qubits), 2)))


def _iqp(width: int, qubits: int) -> Iterator[Gate]:
    """For each round: H on all wires, then exp(-i (Σ x_i Z_i + Σ_{i<j} x_i x_j Z_i Z_j) / 2).

    After Havlíček et al. (2019), with the phases of PennyLane's IQPEmbedding. A short last round is
    padded with zeros, which need no gate.
    """
    for places in _dealt(width, qubits):
        for wire in range(qubits):
            yield h(wire)
        for wire, place in enumerate(places):
            yield rz(wire, feature(place))
        for first, second in combinations(range(len(places)), 2):
            yield from zz(first, second, product(places[first], places[second]))


ENCODINGS: dict[str, Any] = {"amplitude": _amplitude, "angle": _angle, "feature_map": _feature_map, "iqp": _iqp}


def is_amplitude(part: Part) -> bool:
    return part.function == "amplitude" and not part.file


def encoding_gates(part: Part, width: int, qubits: int) -> tuple[Gate, ...]:
    """Amplitude encoding has no gates: a circuit starts from its state."""
    return gates_of(part, call(part, ENCODINGS, width, qubits), qubits, width=width)
