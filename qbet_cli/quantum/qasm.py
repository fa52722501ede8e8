"""Circuits as OpenQASM 3."""

from collections.abc import Sequence

from qbet_cli.quantum.circuit import ROTATIONS, Circuit
from qbet_cli.quantum.preparation import with_template

GATE_NAMES = {"RX": "rx", "RY": "ry", "RZ": "rz", "H": "h", "CNOT": "cx", "CZ": "cz"}


def to_qasm(circuit: Circuit, angles: Sequence[float]) -> str:
    """With its trained angles, an `input` for each input, and its outputs in a comment. Wire i is q[i]."""
    inputs = "the angles of qbet_cli.quantum.preparation.preparation_angles" if circuit.amplitude else "the features"
    outputs = f"expectations of {' '.join(circuit.paulis)}" if circuit.paulis else "the basis probabilities"
    circuit = with_template(circuit)
    names = [f"x{i:0{len(str(circuit.inputs))}}" for i in range(circuit.inputs)]  # Padded, so that they sort.
    lines = ["OPENQASM 3.0;", 'include "stdgates.inc";', f"// Inputs: {inputs}."]
    lines += [f"// Outputs, with q[0] leftmost and most significant: {outputs}."]
    lines += [*(f"input float[64] {name};" for name in names), f"qubit[{circuit.qubits}] q;"]
    for name, wires, (source, place, factor) in circuit.encoding + circuit.ansatz:
        if source == "input":
            value = names[place] if factor == 1 else f"{factor!r} * {names[place]}"
        else:
            value = repr(float(factor * angles[place] if source == "angle" else factor))
        call = f"{GATE_NAMES[name]}({value})" if name in ROTATIONS else GATE_NAMES[name]
        lines.append(f"{call} {', '.join(f'q[{wire}]' for wire in wires)};")
    return "\n".join(lines) + "\n"
