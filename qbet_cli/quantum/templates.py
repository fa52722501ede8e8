"""The ways in which a part may name a PennyLane template, brought to one form."""

import inspect
import math
from annotationlib import Format
from collections.abc import Callable, Mapping
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import pennylane as qml
from pennylane.operation import Operator

from qbet_cli.errors import QbetError

Shape = tuple[int, ...]

_PAIR = "Return a pair: the template or a function of the weights, and the shape of the weights."


class Template(NamedTuple):
    function: Callable[..., Any]  # takes an array of each shape, and queues gates
    shapes: list[Shape]

    @property
    def parameters(self) -> int:
        return sum(math.prod(shape) for shape in self.shapes)

    def queue(self, values: Any) -> None:
        """The flat `values` fill the arrays one after the other, each in row-major order."""
        arrays, start = [], 0
        for shape in self.shapes:
            stop = start + math.prod(shape)
            arrays.append(values[start:stop].reshape(shape))
            start = stop
        self.function(*arrays)


def ansatz_template(given: Any, qubits: int, reps: int | None) -> Template:
    if isinstance(given, Operator):
        if not hasattr(given, "shape"):
            raise QbetError(f"it is not clear which numbers of {given.name} are weights. {_PAIR}")
        return _rebuilt(given)
    if callable(given):
        return Template(_on_wires(given, qubits), _shapes(_own_shape(given, qubits, reps)))
    function, shape = given
    on_wires = _on_wires(function, qubits)
    if not isinstance(shape, dict):
        return Template(on_wires, _shapes(shape))

    def by_name(*arrays: Any) -> None:
        on_wires(**dict(zip(shape, arrays, strict=True)))

    return Template(by_name, [_shape(each) for each in shape.values()])


def encoding_template(given: Any, qubits: int, width: int) -> Template:
    if callable(given):
        return Template(_on_wires(given, qubits), [(width,)])
    if isinstance(given, Operator) and _rebuilt(given).shapes == [(width,)]:
        return _rebuilt(given)
    raise QbetError(f"an encoding takes one array of {width} features. Return a template or a function of that array.")


def _rebuilt(instance: Operator) -> Template:
    """The arrays that an instance was built on are placeholders: only their shapes count."""

    def function(*arrays: Any) -> None:
        with qml.QueuingManager.stop_recording():
            bound = qml.ops.functions.bind_new_parameters(instance, arrays)
        qml.apply(bound)

    return Template(function, [tuple(qml.math.shape(array)) for array in instance.data])


def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """Its annotations may name what only a type checker imports, so they are not evaluated."""
    return inspect.signature(function, annotation_format=Format.STRING).parameters


def _on_wires(function: Callable[..., Any], qubits: int) -> Callable[..., Any]:
    """A function that has an argument `wires` and no value for it gets all wires."""
    if isinstance(function, qml.QNode):
        function = function.func
    wires = _parameters(function).get("wires")
    if wires is None or not (wires.default is wires.empty or wires.default is None):
        return function
    return partial(function, wires=range(qubits))


def _own_shape(given: Any, qubits: int, reps: int | None) -> Any:
    """What a template's `shape` says, if the numbers of layers and wires are all that it asks for."""
    template: Any = given.func if isinstance(given, partial) else given
    known = {"n_layers": reps, "n_wires": qubits}
    if callable(getattr(template, "shape", None)):
        asked = _parameters(template.shape)
        if all(name in known or each.default is not each.empty for name, each in asked.items()):
            return template.shape(**{name: known[name] for name in asked if name in known})
    name = getattr(template, "__name__", template)
    raise QbetError(f"the shape of the weights of {name} does not follow from qubits and reps. {_PAIR}")


def _shapes(given: Any) -> list[Shape]:
    """One shape, or a sequence of shapes for a function of several arrays."""
    if isinstance(given, tuple | list) and any(isinstance(each, tuple | list) for each in given):
        return [_shape(each) for each in given]
    return [_shape(given)]


def _shape(given: Any) -> Shape:
    sizes = given if isinstance(given, tuple | list) else (given,)
    if not all(isinstance(size, Integral) and int(size) >= 0 for size in sizes):
        raise QbetError("a shape is made of whole numbers, such as (reps, qubits, 3). Give that, not the weights.")
    return tuple(int(size) for size in sizes)
