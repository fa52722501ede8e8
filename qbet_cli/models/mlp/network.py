"""The perceptron's network."""

import torch
from torch import Tensor

from qbet_cli.models.building import Builder, plane_probe
from qbet_cli.models.mlp import PerceptronModel
from qbet_cli.models.problems import Plane
from qbet_cli.models.weights import Constant, Drawn, Normal
from qbet_cli.quantum.backends.base import Runner
from qbet_cli.quantum.plain import Rows


class Perceptron(Drawn):
    """2 sigmoid(z) - 1, with z = W2 activation(W1 x + b1) + b2"""

    def __init__(self, model: PerceptronModel, problem: Plane, runner: Runner) -> None:
        super().__init__()
        self.activation = getattr(torch, model.activation)
        self.w1 = self.declare("w1", Normal(model.init_std), model.width, 2)
        self.b1 = self.declare("b1", Constant(0.0), model.width, 1)
        self.w2 = self.declare("w2", Normal(model.init_std), 1, model.width)
        self.b2 = self.declare("b2", Constant(0.0), 1, 1)

    def forward(self, x: Rows) -> Tensor:
        hidden = self.activation(torch.baddbmm(self.b1, self.w1, x.mT))
        return (torch.baddbmm(self.b2, self.w2, hidden)[:, 0] / 2).tanh()


BUILDER = Builder(Perceptron, plane_probe)
