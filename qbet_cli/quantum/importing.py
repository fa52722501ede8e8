"""From what a part's function returns to gates: our own, a PennyLane template or a Qiskit circuit.

Neither library is imported unless the part needs it, and nor is PyTorch.
"""

import sys
from typing import Any

from qbet_cli.config.plugins import function_of
from qbet_cli.config.specs import Part
from qbet_cli.quantum.checking import checked_gates
from qbet_cli.quantum.circuit import Gate

# A user's file is loaded anew for each command, so its function tells one edition of it from the next.
_conversions: dict[tuple[Any, ...], tuple[Gate, ...]] = {}


def gates_of(
    part: Part, given: Any, qubits: int, *, reps: int | None = None, width: int | None = None
) -> tuple[Gate, ...]:
    """`given` is what the part's function returned. An ansatz has `reps`, and an encoding a `width`."""
    library = _library_of(given)
    if library is None:
        return checked_gates(part, given, qubits, width)
    key = (function_of(part, {}), repr(part.options), qubits, reps, width)
    if key not in _conversions:
        from qbet_cli.quantum.converting import converted

        _conversions[key] = converted(part, library, given, qubits, reps, width)
    return _conversions[key]


def _library_of(given: Any) -> str | None:
    """A library that has not been imported cannot have made the object."""
    if "qiskit" in sys.modules and isinstance(given, sys.modules["qiskit"].QuantumCircuit):
        return "qiskit"
    if "pennylane" in sys.modules and isinstance(given, sys.modules["pennylane"].operation.Operator):
        return "pennylane"
    with_shape = isinstance(given, tuple | list) and len(given) == 2
    function = given[0] if with_shape else given
    return "pennylane" if callable(function) else None
