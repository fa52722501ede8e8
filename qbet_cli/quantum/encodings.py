"""Encodings: the gates that put a vector of numbers into a circuit."""

from collections.abc import Iterator
from itertools import combinations, pairwise
from typing import Any

from qbet_cli.config.plugins import call
from qbet_cli.config.specs import Part
from qbet_cli.quantum.checking import checked_gates
from qbet_cli.quantum.circuit import Gate, cnot, feature, rx, ry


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


ENCODINGS: dict[str, Any] = {"amplitude": _amplitude, "angle": _angle, "feature_map": _feature_map}


def encoding_gates(part: Part, width: int, qubits: int) -> tuple[Gate, ...]:
    """Amplitude encoding has no gates: a circuit starts from its state."""
    return checked_gates(part, call(part, ENCODINGS, width, qubits), qubits, width)
