"""Ansätze: the trainable gates of a circuit."""

from collections.abc import Callable, Iterator
from itertools import chain, count, pairwise
from typing import Any, NamedTuple

from qbet_cli.config.plugins import call
from qbet_cli.config.specs import Part
from qbet_cli.errors import QbetError
from qbet_cli.quantum.circuit import Gate, Value, angle, cnot, cz, ry, rz
from qbet_cli.quantum.importing import gates_of

Rotation = Callable[[int, Value], Gate]


class Layers(NamedTuple):
    """An ansatz, cut where the input may be encoded again."""

    repeated: list[list[Gate]]  # `reps` of them
    closing: list[Gate]


def _on_each_wire(qubits: int, rotations: tuple[Rotation, ...], index: Iterator[int]) -> list[Gate]:
    """Wire after wire, each rotation with a fresh angle."""
    return [rotation(wire, angle(next(index))) for wire in range(qubits) for rotation in rotations]


def _ring(qubits: int, reach: int) -> list[Gate]:
    if qubits == 1:
        return []
    return [cnot(wire, (wire + reach) % qubits) for wire in range(qubits)]


def _alternating(qubits: int, reps: int, rotations: tuple[Rotation, ...], entanglers: list[Gate]) -> Layers:
    """`reps` times the rotations and the entanglers, then the rotations once more."""
    index = count()
    repeated = [_on_each_wire(qubits, rotations, index) + entanglers for _ in range(reps)]
    return Layers(repeated, _on_each_wire(qubits, rotations, index))


def _yz(qubits: int, reps: int, entangle: bool = True) -> Layers:
    return _alternating(qubits, reps, (ry, rz), _ring(qubits, 1) if entangle else [])


def _hardware_efficient(qubits: int, reps: int) -> Layers:
    """RY and RZ, then CZ between neighbours, which needs no routing on a line of qubits."""
    return _alternating(qubits, reps, (ry, rz), [cz(*pair) for pair in pairwise(range(qubits))])


def _real_amplitudes(qubits: int, reps: int) -> Layers:
    """RY, then CNOT(q-2, q-1), …, CNOT(0, 1), as in Qiskit's real_amplitudes."""
    return _alternating(qubits, reps, (ry,), [cnot(wire, wire + 1) for wire in reversed(range(qubits - 1))])


def _strongly_entangling(qubits: int, reps: int, ring: bool = True) -> Layers:
    """Layer l is RZ, RY and RZ, then CNOT(i, i + r) with r = 1 + l mod (q - 1), as in PennyLane's template.

    Without the `ring`, the CNOTs that would wrap around are left out.
    """
    index = count()
    repeated = []
    for layer in range(reps):
        reach = 1 + layer % max(qubits - 1, 1)
        entanglers = _ring(qubits, reach) if ring else _ring(qubits, reach)[: qubits - reach]
        repeated.append(_on_each_wire(qubits, (rz, ry, rz), index) + entanglers)
    return Layers(repeated, [])


def _convolution(wires: range, index: Iterator[int]) -> list[Gate]:
    """One block on every pair of neighbours, the even pairs first. All blocks share four angles."""
    a, b = angle(next(index)), angle(next(index))
    if len(wires) == 1:
        return [ry(wires[0], a), rz(wires[0], b)]
    c, d = angle(next(index)), angle(next(index))
    pairs = list(pairwise(wires))
    gates = []
    for left, right in pairs[0::2] + pairs[1::2]:
        gates += [ry(left, a), rz(left, b), ry(right, c), rz(right, d), cnot(right, left)]
    return gates


def _controlled(rotation: Rotation, control: int, target: int, place: int) -> list[Gate]:
    """A controlled RY or RZ. Its two halves cancel, unless the CNOTs reverse the second."""
    flip = cnot(control, target)
    return [rotation(target, angle(place, 0.5)), flip, rotation(target, angle(place, -0.5)), flip]


def _pooling(wires: range, index: Iterator[int]) -> list[Gate]:
    """Every second wire controls an RY and an RZ of the wire before it. All pairs share two angles."""
    a, b = next(index), next(index)
    gates = []
    for kept, dropped in zip(wires[0::2], wires[1::2], strict=False):
        gates += _controlled(ry, dropped, kept, a) + _controlled(rz, dropped, kept, b)
    return gates


def _qcnn(qubits: int, reps: int) -> Layers:
    """Stages of `reps` convolutions and a pooling halve the wires in use, until RZ and RY turn wire 0 alone.

    The repeated layers are the first stage's convolutions, since only they act on all wires.
    """
    index = count()
    wires = range(qubits)
    repeated = [_convolution(wires, index) for _ in range(reps)]
    closing = []
    while len(wires) > 1:
        closing += _pooling(wires, index)
        wires = wires[0::2]
        if len(wires) > 1:
            for _ in range(reps):
                closing += _convolution(wires, index)
    return Layers(repeated, closing + _on_each_wire(1, (rz, ry), index))


ANSATZE: dict[str, Any] = {
    "yz": _yz,
    "hardware_efficient": _hardware_efficient,
    "real_amplitudes": _real_amplitudes,
    "strongly_entangling": _strongly_entangling,
    "qcnn": _qcnn,
}


def ansatz_gates(part: Part, qubits: int, reps: int) -> tuple[Gate, ...]:
    given = call(part, ANSATZE, qubits, reps)
    if isinstance(given, Layers):
        gates = tuple(chain(*given.repeated, given.closing))
    else:
        gates = gates_of(part, given, qubits, reps=reps)
    if not any(gate.value.source == "angle" for gate in gates):
        fix = "Use reps=1 or more." if reps == 0 else "Give one of its rotations an angle."
        raise QbetError(f"ansatz={part.name} has no trainable angle at reps={reps} on {qubits} qubits. {fix}")
    return gates


def ansatz_layers(part: Part, qubits: int, reps: int) -> Layers:
    """A plug-in does not say where its layers end, so each is the whole of it at reps=1, with fresh angles."""
    if not part.file:
        layers: Layers = call(part, ANSATZE, qubits, reps)
        return layers
    gates = ansatz_gates(part, qubits, 1)
    angles = 1 + max(gate.value.place for gate in gates if gate.value.source == "angle")
    repeated = [[_with_later_angle(gate, layer * angles) for gate in gates] for layer in range(reps)]
    return Layers(repeated, [])


def _with_later_angle(gate: Gate, shift: int) -> Gate:
    if gate.value.source != "angle":
        return gate
    return gate._replace(value=angle(gate.value.place + shift, gate.value.factor))
