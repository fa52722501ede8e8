"""Converting another library's circuit into gates, and checking the gates against that library."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch

from qbet_cli.config.specs import Part
from qbet_cli.errors import QbetError, cause_of
from qbet_cli.quantum.checking import check_wires
from qbet_cli.quantum.circuit import ROTATIONS, Gate, Value, angle, feature
from qbet_cli.quantum.decomposition import Decomposition
from qbet_cli.quantum.evolution import evolve

CHECKED_QUBITS = 10  # up to here, a conversion is compared with its source


def converted(
    part: Part, library: str, given: Any, qubits: int, reps: int | None, width: int | None
) -> tuple[Gate, ...]:
    """An ansatz has `reps`, and an encoding a `width`."""
    try:
        decomposition = _decomposed(library, given, qubits, reps, width)
    except Exception as error:  # The user's code and the library's both run here.
        raise QbetError(f"{part.name} cannot be imported: {cause_of(error)}") from error
    gates = _gates(part, decomposition, qubits, angle if width is None else feature)
    if qubits <= CHECKED_QUBITS:
        _compare(part, decomposition, gates, qubits)
    return gates


def _decomposed(library: str, given: Any, qubits: int, reps: int | None, width: int | None) -> Decomposition:
    if library == "qiskit":
        from qbet_cli.quantum.from_qiskit import decomposed_circuit

        return decomposed_circuit(given, qubits, width)
    if find_spec("pennylane") is None:
        raise QbetError('a function is read as a PennyLane template. Run: pip install ".[pennylane]"')
    from qbet_cli.quantum.from_pennylane import decomposed_template
    from qbet_cli.quantum.templates import ansatz_template, encoding_template

    template = ansatz_template(given, qubits, reps) if width is None else encoding_template(given, qubits, width)
    return decomposed_template(template, qubits)


def _gates(
    part: Part, decomposition: Decomposition, qubits: int, value: Callable[[int, float], Value]
) -> tuple[Gate, ...]:
    """Turns about one axis add, so R(c + Σ a_i θ_i) is a rotation for each term."""
    gates = []
    for name, wires, offset, slopes in decomposition.steps:
        check_wires(part, name, wires, qubits)
        if not np.isfinite([offset, *slopes.values()]).all():
            raise QbetError(f"{part.name} turns {name} by an angle that is not finite. Check its arithmetic.")
        if name not in ROTATIONS:
            gates.append(Gate(name, wires))
        if offset != 0:
            gates.append(Gate(name, wires, Value("fixed", 0, offset)))
        gates += [Gate(name, wires, value(place, slope)) for place, slope in slopes.items() if slope != 0]
    return tuple(gates)


def _compare(part: Part, decomposition: Decomposition, gates: tuple[Gate, ...], qubits: int) -> None:
    """With random parameters, both forms must take a random state to the same one, up to a global phase."""
    random = np.random.default_rng(0)
    values = random.uniform(-np.pi, np.pi, decomposition.parameters)
    start = random.normal(size=2**qubits) + 1j * random.normal(size=2**qubits)
    start /= np.linalg.norm(start)
    try:
        theirs = decomposition.evolved(start, values)
    except Exception as error:
        raise QbetError(f"{part.name} does not run in its own library: {cause_of(error)}") from error
    ours = evolve(torch.from_numpy(start)[None, None], gates, torch.from_numpy(values)[None, None])[0, 0].numpy()
    phase = np.exp(1j * np.angle(np.vdot(ours, theirs)))
    distance = np.linalg.norm(ours * phase - theirs)
    if not distance < 1e-4:
        raise QbetError(
            f"{part.name}: its decomposed gates do not give the state that its library gives (they differ by "
            f"{distance:.2g}). Make each custom gate's decomposition agree with its matrix."
        )
