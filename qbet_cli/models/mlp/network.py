"""The perceptron's network."""

import torch
from torch import Tensor

from qbet_cli.config.specs import Probe
from qbet_cli.models.building import Builder
from qbet_cli.models.mlp import PerceptronModel
from qbet_cli.models.probes import VectorProbe
from qbet_cli.models.problems import Features, Plane
from qbet_cli.models.weights import Constant, Drawn, Normal
from qbet_cli.quantum.backends.base import Runner
from qbet_cli.quantum.evolution import Rows


class Perceptron(Drawn):
    """z = W2 activation(W1 x + b1) + b2. In the plane there is one z, and the score is 2 sigmoid(z) - 1."""

    def __init__(self, model: PerceptronModel, problem: Features | Plane, runner: Runner) -> None:
        super().__init__()
        inputs, outputs = (problem.width, problem.classes) if isinstance(problem, Features) else (2, 1)
        self.gives_score, self.activation = isinstance(problem, Plane), getattr(torch, model.activation)
        self.w1 = self.declare("w1", Normal(model.init_std), model.width, inputs)
        self.b1 = self.declare("b1", Constant(0.0), model.width, 1)
        self.w2 = self.declare("w2", Normal(model.init_std), outputs, model.width)
        self.b2 = self.declare("b2", Constant(0.0), outputs, 1)

    def forward(self, x: Rows) -> Tensor:
        hidden = self.activation(torch.baddbmm(self.b1, self.w1, x.mT))
        z = torch.baddbmm(self.b2, self.w2, hidden)
        return (z[:, 0] / 2).tanh() if self.gives_score else z.mT


def probe(model: PerceptronModel, probe: Probe, runner: Runner) -> VectorProbe:
    problem = Plane() if probe.n_bits == 2 else Features(probe.n_bits, 1)
    return VectorProbe(Perceptron(model, problem, runner), probe)


BUILDER = Builder(Perceptron, probe)
