"""Checking the gates of a part, since the kernels trust their indices."""

from collections.abc import Iterable

from qbet_cli.config.specs import Part
from qbet_cli.errors import QbetError
from qbet_cli.quantum.circuit import Gate


def checked_gates(part: Part, given: Iterable[Gate], qubits: int, inputs: int | None) -> tuple[Gate, ...]:
    """An ansatz has no `inputs`."""
    gates = tuple(given)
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
