"""The variational classifier's network."""

import math
from collections.abc import Sequence

from torch import Tensor, nn

from qbet_cli.config.specs import InputSize
from qbet_cli.models.building import Builder, CircuitUse
from qbet_cli.models.classifier import ClassifierModel
from qbet_cli.models.layers import Linear, Standardise
from qbet_cli.models.networks import Observing
from qbet_cli.models.probes import features_probe
from qbet_cli.models.problems import Classification
from qbet_cli.models.variational.fronts import Principal, front_for
from qbet_cli.models.variational.network import Variational, circuit_of, init_of
from qbet_cli.quantum.backends.base import Runner


class Twin(nn.Module):
    """tanh(W front(x) + b), with as many outputs as the circuit that it stands in for."""

    def __init__(self, model: ClassifierModel, features: int) -> None:
        super().__init__()
        circuit = circuit_of(model, features)
        self.outputs = circuit.outputs
        self.front = front_for(model, features)
        self.layer = Linear(circuit.inputs - model.adds_constant, circuit.outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.layer(self.front(x)).tanh()


class Classifier(Observing):
    """logits = head(circuit(front(x)))"""

    def __init__(self, model: ClassifierModel, problem: Classification, runner: Runner) -> None:
        super().__init__()
        features = math.prod(problem.shape)
        self.standardise = Standardise(problem)
        self.body = (
            Twin(model, features) if model.ablate == "twin" else Variational(model, features, runner, model.ablate)
        )
        self.head = Linear(self.body.outputs, problem.classes)

    def observe(self, inputs: Sequence[Tensor]) -> None:
        if isinstance(self.body.front, Principal):
            vectors = {id(x): x for x in inputs}
            vectors = {key: self.standardise(x[None])[0].flatten(1) for key, x in vectors.items()}
            self.body.front.fit([vectors[id(x)] for x in inputs])

    def measurements(self, x: Tensor) -> Tensor:
        return self.body(self.standardise(x).flatten(2))

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.measurements(x))


def circuit_uses(model: ClassifierModel, size: InputSize) -> list[CircuitUse]:
    return [CircuitUse(circuit_of(model, size.features, model.ablate), init_of(model), 1)]


BUILDER = Builder(Classifier, features_probe, circuit_uses, Classifier.measurements)
