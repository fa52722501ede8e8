"""Ansätze from PennyLane and Qiskit. Each imports its own library, so one of the two is enough."""

from typing import Any


def basic_entangler(qubits: int, reps: int) -> Any:
    """A template that knows the shape of its weights."""
    import pennylane as qml

    return qml.BasicEntanglerLayers


def controlled_ring(qubits: int, reps: int) -> Any:
    """A quantum function, and the shape of its weights. It needs two qubits or more."""
    import pennylane as qml

    def layers(weights: Any) -> None:
        for layer in weights:
            for wire in range(qubits):
                qml.RY(layer[wire, 0], wires=wire)
            for wire in range(qubits):
                qml.CRX(layer[wire, 1], wires=[wire, (wire + 1) % qubits])

    return layers, (reps, qubits, 2)


def su2(qubits: int, reps: int, entanglement: str) -> Any:
    """A Qiskit circuit with free parameters."""
    from qiskit.circuit.library import efficient_su2

    return efficient_su2(qubits, reps=reps, entanglement=entanglement)
