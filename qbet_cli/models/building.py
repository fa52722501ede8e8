"""From a model's settings to its network, its probe and its costs."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NamedTuple

from torch import Tensor, nn

from qbet_cli.config.model import Model
from qbet_cli.config.specs import InputSize, Probe
from qbet_cli.errors import QbetError
from qbet_cli.models.adapter import UserModule
from qbet_cli.models.inits import Init
from qbet_cli.models.layers import WithCircuits
from qbet_cli.models.problems import Problem
from qbet_cli.models.weights import Drawn, count_parameters
from qbet_cli.quantum.backends.base import Runner
from qbet_cli.quantum.circuit import Circuit
from qbet_cli.store.records import Hardware


class CircuitUse(NamedTuple):
    circuit: Circuit
    init: Init
    times: int  # for one sample


def _no_circuits(model: Any, size: InputSize) -> list[CircuitUse]:
    return []


@dataclass(frozen=True)
class Builder:
    """An architecture's `network.py` holds one of these as `BUILDER`. Its first three take the model first."""

    network: Callable[[Any, Any, Runner], nn.Module]  # given one of the problems that it solves
    probe: Callable[[Any, Probe, Runner], nn.Module] | None  # its forward() gives logits (members, 2^n)
    circuits: Callable[[Any, InputSize], list[CircuitUse]] = _no_circuits
    # For the ridge score: given its network and a batch, what it computes on the way to its outputs.
    features: Callable[[Any, Tensor], Tensor] | None = None


def _builder(model: Model) -> Builder:
    return import_module(f"qbet_cli.models.{model.architecture}.network").BUILDER


def network_for(model: Model, problem: Problem, runner: Runner) -> nn.Module:
    """In eval mode, and with no members yet."""
    return _builder(model).network(model, problem, runner).eval()


def probe_for(model: Model, probe: Probe, runner: Runner) -> nn.Module:
    build = _builder(model).probe
    if build is None:
        raise QbetError(f"architecture={model.choice} is a baseline with no probe, so it cannot be screened. Train it.")
    return build(model, probe, runner).eval()


def has_features(model: Model) -> bool:
    return _builder(model).features is not None


def features_of(model: Model, network: nn.Module, x: Tensor) -> Tensor:
    """Shaped like the network's output, but for the last axis."""
    features = _builder(model).features
    assert features is not None
    return features(network, x)


def circuit_uses(model: Model, size: InputSize) -> list[CircuitUse]:
    return _builder(model).circuits(model, size) if model.has_circuit else []


def is_hybrid(network: nn.Module) -> bool:
    """Whether it runs a circuit: one of qbet's, or one inside a user's module, which must have run once."""
    for module in network.modules():
        if isinstance(module, WithCircuits) or (isinstance(module, UserModule) and module.ran_a_circuit):
            return True
    return False


def circuits_of(network: nn.Module) -> dict[str, Circuit]:
    """By the name of the parameter that holds each one's angles."""
    found: dict[str, Circuit] = {}
    for path, module in network.named_modules():
        if isinstance(module, WithCircuits):
            found |= {f"{path}.{name}".lstrip("."): circuit for name, circuit in module.circuits.items()}
    return found


def attention_parameters(network: nn.Module) -> int:
    """Over all blocks."""
    layers = [module for module in network.modules() if isinstance(module, Drawn) and module.is_attention]
    return sum(count_parameters(layer) for layer in layers)


def hardware_of(model: Model, size: InputSize) -> Hardware | None:
    """None without circuits that a backend runs."""
    uses = circuit_uses(model, size)
    circuits = gates = 0
    for use in uses:
        runs = use.times * len(use.circuit.settings)
        circuits += runs
        gates += runs * use.circuit.two_qubit_gates
    qubits = max((use.circuit.qubits for use in uses), default=0)
    return Hardware(qubits=qubits, circuits=circuits, two_qubit_gates=gates) if uses else None
