"""Reading a PennyLane template. Its wire i is our wire i.

PennyLane's gates hold numbers, not expressions. So the template is decomposed on PyTorch tensors,
whose gradients tell how each rotation depends on the parameters. Decomposing it again at other
points shows whether that dependence is linear.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pennylane as qml
import torch
from pennylane.operation import Operator
from torch import Tensor

from qbet_cli.errors import QbetError
from qbet_cli.quantum.decomposition import Decomposition, Step
from qbet_cli.quantum.templates import Template

_OUR_NAMES = {qml.RX: "RX", qml.RY: "RY", qml.RZ: "RZ", qml.Hadamard: "H", qml.CNOT: "CNOT", qml.CZ: "CZ"}
_IDLE = (qml.GlobalPhase, qml.Identity, qml.Barrier, qml.Snapshot)
_NOISE = 1e-12  # a smaller offset is rounding error


class _Leaf(NamedTuple):
    name: str
    wires: tuple[int, ...]
    turn: Tensor
    origin: str  # the name of the operation that the user wrote


def decomposed_template(template: Template, qubits: int) -> Decomposition:
    """Measurements that a function returns are left out, since a model chooses its own."""
    random = np.random.default_rng(0)
    point = random.normal(size=template.parameters)
    with torch.inference_mode(False), torch.enable_grad():
        values = torch.tensor(point, requires_grad=True)
        steps = [_step(leaf, values) for leaf in _leaves(template, values)]
    for other in (-point, random.normal(scale=10, size=template.parameters)):
        _check_linear(steps, _leaves(template, torch.from_numpy(other)), other)

    def evolved(state: np.ndarray, values: np.ndarray) -> np.ndarray:
        operations = [qml.StatePrep(state, wires=range(qubits)), *_operations(template, torch.from_numpy(values))]
        script = qml.tape.QuantumScript(operations, [qml.state()])
        return np.asarray(qml.execute([script], qml.device("default.qubit", wires=qubits))[0])

    return Decomposition(steps, template.parameters, evolved)


def _operations(template: Template, values: Tensor) -> list[Operator]:
    try:
        return qml.tape.make_qscript(template.queue)(values).operations
    except RuntimeError as error:
        if "numpy()" not in str(error):
            raise
        raise QbetError("it gives its parameters, which are PyTorch tensors, to NumPy. Use +, - and *.") from error


def _leaves(template: Template, values: Tensor) -> list[_Leaf]:
    with qml.QueuingManager.stop_recording():
        return [leaf for each in _operations(template, values) for leaf in _broken_up(each, each.name)]


def _broken_up(operation: Any, origin: str) -> Iterator[_Leaf]:
    if type(operation) in _OUR_NAMES:
        turn = torch.as_tensor(operation.data[0] if operation.data else 0.0, dtype=torch.float64)
        if turn.numel() != 1:
            raise QbetError(f"{origin} gets {turn.numel()} angles for one rotation. Check the shape of its weights.")
        yield _Leaf(_OUR_NAMES[type(operation)], tuple(operation.wires), turn.reshape(()), origin)
    elif isinstance(operation, _IDLE):
        return
    elif operation.has_decomposition:
        for each in operation.decomposition():
            yield from _broken_up(each, origin)
    else:
        raise QbetError(f"PennyLane cannot break {operation.name} into rotations and CNOTs. Leave it out.")


def _step(leaf: _Leaf, values: Tensor) -> Step:
    """The tangent of the rotation's angle at `values`."""
    if not leaf.turn.requires_grad:
        return Step(leaf.name, leaf.wires, leaf.turn.item(), {})
    (gradient,) = torch.autograd.grad(leaf.turn, values, retain_graph=True)
    slopes = {place: gradient[place].item() for place in gradient.nonzero().flatten().tolist()}
    offset = (leaf.turn - gradient @ values).item()
    return Step(leaf.name, leaf.wires, 0.0 if abs(offset) < _NOISE else offset, slopes)


def _check_linear(steps: list[Step], leaves: list[_Leaf], values: np.ndarray) -> None:
    for step, leaf in zip(steps, leaves, strict=False):
        if (step.name, step.wires) != (leaf.name, leaf.wires):
            break
        expected = step.offset + sum(slope * values[place] for place, slope in step.slopes.items())
        if not abs(leaf.turn.item() - expected) < 1e-5:
            raise QbetError(
                f"{leaf.origin} turns wire {leaf.wires[0]} by an angle that is not linear in the parameters. "
                "Use sums and multiples of them; for products of features there is encoding=iqp."
            )
    if [(step.name, step.wires) for step in steps] != [(leaf.name, leaf.wires) for leaf in leaves]:
        raise QbetError("its gates change from call to call. Fix its seed, and do not branch on its parameters.")
