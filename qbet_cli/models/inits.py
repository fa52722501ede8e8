"""How a circuit's angles are drawn. Classical layers keep PyTorch's default distributions."""

import math
from typing import Any, Literal, NamedTuple

from qbet_cli.config.plugins import call
from qbet_cli.config.specs import Part
from qbet_cli.errors import QbetError
from qbet_cli.models.weights import Normal, Prior, Uniform
from qbet_cli.quantum.circuit import Circuit

Role = Literal["query", "key", "value"]


class Angles(NamedTuple):
    """What an init may depend on."""

    role: Role
    number: int
    qubits: int
    layers: int  # of rotations
    outputs: int


def _within(fan: float) -> Prior:
    return Uniform(-math.sqrt(6 / fan), math.sqrt(6 / fan))


def _xavier(angles: Angles) -> Prior:
    """The angles taken as a matrix with a row for each layer."""
    return _within(angles.layers + angles.number / angles.layers)


def _xavier_fan(angles: Angles) -> Prior:
    return _xavier(angles) if angles.role == "value" else _within(angles.qubits + angles.outputs)


INITS: dict[str, Any] = {
    "normal": lambda angles, std: Normal(std),
    "uniform": lambda angles: Uniform(0, 2 * math.pi),
    "xavier": _xavier,
    "xavier_fan": _xavier_fan,
}


class Init(NamedTuple):
    """How the angles of a model's circuits are drawn."""

    part: Part
    layers: int  # of rotations

    def prior(self, circuit: Circuit, role: Role) -> Prior:
        prior = call(self.part, INITS, Angles(role, circuit.angles, circuit.qubits, self.layers, circuit.outputs))
        if not hasattr(prior, "draw"):
            raise QbetError(f"{self.part.name} must return Uniform, Normal or Quantile from qbet_cli.models.")
        return prior
