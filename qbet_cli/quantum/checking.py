"""Checking the gates of a part, since the kernels trust their indices."""

import math
from collections.abc import Iterable
from typing import Any

from qbet_cli.config.specs import Part
from qbet_cli.errors import QbetError, cause_of
from qbet_cli.quantum.circuit import Gate, Product

_FORMS = (
    "Return gates built with the functions of qbet_cli.quantum, a Qiskit QuantumCircuit, "
    "a PennyLane template, or a pair of a PennyLane function and the shape of its weights."
)


def checked_gates(part: Part, given: Any, qubits: int, inputs: int | None) -> tuple[Gate, ...]:
    """An ansatz has no `inputs`."""
    if not isinstance(given, Iterable):
        raise QbetError(f"{part.name} gave {given!r}. {_FORMS}")
    try:
        gates = tuple(given)  # A generator's code runs only now.
    except Exception as error:
        raise QbetError(f"{part.name}: {part.function} raised {cause_of(error)}") from error
    for gate in gates:
        if not isinstance(gate, Gate):
            raise QbetError(f"{part.name} gave {gate!r} as a gate. {_FORMS}")
        check_wires(part, gate.name, gate.wires, qubits)
        _check_value(part, gate, inputs, len(gates))
    return gates


def check_wires(part: Part, name: str, wires: tuple[Any, ...], qubits: int) -> None:
    if len(set(wires)) != len(wires) or not all(wire in range(qubits) for wire in wires):
        raise QbetError(
            f"{part.name} puts {name} on wires {wires}, but there are {qubits} qubits. "
            f"Use distinct wires from 0 to {qubits - 1}."
        )


def _check_value(part: Part, gate: Gate, inputs: int | None, gates: int) -> None:
    value = gate.value
    if not math.isfinite(value.factor):
        raise QbetError(f"{part.name} turns {gate.name} by {value.factor}. Use a finite number.")
    if value.source == "fixed":
        return
    if gate.reads_input != (inputs is not None):
        raise QbetError(f"{part.name}: an encoding takes feature(i), and an ansatz angle(i), not the other.")
    kind, limit = ("angle", gates) if inputs is None else ("input", inputs)
    for place in (value.place, value.other) if isinstance(value, Product) else (value.place,):
        if place not in range(limit):
            raise QbetError(f"{part.name} uses {kind} {place}, which is out of range. Number them from 0.")
