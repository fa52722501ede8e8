"""Circuits as OpenQASM 3."""

from collections.abc import Sequence

from qbet_cli.quantum.circuit import ROTATIONS, Circuit, Product, Value
from qbet_cli.quantum.preparation import with_template

GATE_NAMES = {"RX": "rx", "RY": "ry", "RZ": "rz", "H": "h", "CNOT": "cx", "CZ": "cz"}


def _expression(value: Value | Product, names: Sequence[str], angles: Sequence[float]) -> str:
    if value.source == "fixed":
        return repr(value.factor)
    if value.source == "angle":
        return repr(float(value.factor * angles[value.place]))
    read = names[value.place]
    if isinstance(value, Product):
        read += f" * {names[value.other]}"
    return read if value.factor == 1 else f"{value.factor!r} * {read}"


def to_qasm(circuit: Circuit, angles: Sequence[float]) -> str:
    """With its trained angles, an `input` for each input, and its outputs in a comment. Wire i is q[i]."""
    inputs = "the angles of qbet_cli.quantum.preparation.preparation_angles" if circuit.amplitude else "the features"
    outputs = f"expectations of {' '.join(circuit.paulis)}" if circuit.paulis else "the basis probabilities"
    circuit = with_template(circuit)
    names = [f"x{i:0{len(str(circuit.inputs))}}" for i in range(circuit.inputs)]  # Padded, so that they sort.
    lines = ["OPENQASM 3.0;", 'include "stdgates.inc";', f"// Inputs: {inputs}."]
    lines += [f"// Outputs, with q[0] leftmost and most significant: {outputs}."]
    lines += [*(f"input float[64] {name};" for name in names), f"qubit[{circuit.qubits}] q;"]
    for name, wires, value in circuit.encoding + circuit.ansatz:
        call = GATE_NAMES[name]
        if name in ROTATIONS:
            call += f"({_expression(value, names, angles)})"
        lines.append(f"{call} {', '.join(f'q[{wire}]' for wire in wires)};")
    return "\n".join(lines) + "\n"
