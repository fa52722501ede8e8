"""Reading a Qiskit circuit. Its qubit i is our wire i, and its i-th parameter our angle or feature i."""

from typing import Any

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import ParameterExpression
from qiskit.quantum_info import Statevector
from qiskit.transpiler import TranspilerError

from qbet_cli.errors import QbetError
from qbet_cli.quantum.decomposition import Decomposition, Step
from qbet_cli.quantum.qasm import GATE_NAMES

_OUR_NAMES = {theirs: ours for ours, theirs in GATE_NAMES.items()}
_IDLE = ("barrier", "delay")


def decomposed_circuit(given: QuantumCircuit, qubits: int, width: int | None) -> Decomposition:
    """An encoding has a `width`. Measurements at the end are left out, since a model chooses its own."""
    if given.num_qubits != qubits:
        raise QbetError(f"its circuit has {given.num_qubits} qubits, and the model has {qubits}. Build it on `qubits`.")
    if width is not None and given.num_parameters != width:
        raise QbetError(
            f"its circuit has {given.num_parameters} parameters, and the input has {width} features. "
            "Give it one parameter for each feature."
        )
    circuit = given.remove_final_measurements(inplace=False)
    places = {parameter: place for place, parameter in enumerate(circuit.parameters)}
    basic = _transpiled(circuit)
    steps = []
    for instruction in basic.data:
        if instruction.name in _IDLE:
            continue
        if instruction.name not in _OUR_NAMES:
            raise QbetError(f"{instruction.name} is not a unitary gate. Leave it out.")
        wires = tuple(basic.find_bit(qubit).index for qubit in instruction.qubits)
        turn = instruction.params[0] if instruction.params else 0.0
        steps.append(_step(_OUR_NAMES[instruction.name], wires, turn, places))

    def evolved(state: np.ndarray, values: np.ndarray) -> np.ndarray:
        start = Statevector(state).reverse_qargs()  # Qiskit's qubit 0 is the least significant bit.
        return start.evolve(circuit.assign_parameters(values)).reverse_qargs().data

    return Decomposition(steps, len(places), evolved)


def _transpiled(circuit: QuantumCircuit) -> QuantumCircuit:
    """The circuit may follow other gates, so Qiskit must not take an idle qubit for one in state |0⟩."""
    try:
        return transpile(circuit, basis_gates=list(_OUR_NAMES), optimization_level=0, qubits_initially_zero=False)
    except TranspilerError as error:
        raise QbetError(
            f"Qiskit cannot break all of {', '.join(circuit.count_ops())} into rotations and CNOTs, so write "
            f"the gate at fault with standard gates. Qiskit says: {error.message}"
        ) from error


def _step(name: str, wires: tuple[int, ...], turn: Any, places: dict[Any, int]) -> Step:
    """An expression is linear if each of its derivatives is a number."""
    if not isinstance(turn, ParameterExpression):
        return Step(name, wires, float(turn), {})
    slopes = {}
    for parameter in sorted(turn.parameters, key=places.__getitem__):
        try:
            slopes[places[parameter]] = float(turn.gradient(parameter))
        except TypeError, RuntimeError:
            raise QbetError(
                f"{name} on qubit {wires[0]} turns by {turn}, which is not linear in the parameters. "
                "Use sums and multiples of them; for products of features there is encoding=iqp."
            ) from None
    return Step(name, wires, float(turn.bind(dict.fromkeys(turn.parameters, 0.0))), slopes)
