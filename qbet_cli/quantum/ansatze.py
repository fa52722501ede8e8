"""Ansätze: the trainable gates of a circuit."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from qbet_cli.config.plugins import call
from qbet_cli.config.specs import Part
from qbet_cli.quantum.checking import checked_gates
from qbet_cli.quantum.circuit import Gate, angle, cnot, ry, rz


def _yz(qubits: int, reps: int, entangle: bool = True) -> Iterator[Gate]:
    index = count()
    for layer in range(reps + 1):
        for wire in range(qubits):
            yield from (ry(wire, angle(next(index))), rz(wire, angle(next(index))))
        if entangle and layer < reps and qubits > 1:
            yield from (cnot(wire, (wire + 1) % qubits) for wire in range(qubits))


ANSATZE: dict[str, Any] = {"yz": _yz}


def ansatz_gates(part: Part, qubits: int, reps: int) -> tuple[Gate, ...]:
    return checked_gates(part, call(part, ANSATZE, qubits, reps), qubits, None)
