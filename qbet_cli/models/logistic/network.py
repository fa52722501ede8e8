"""Logistic regression's network."""

import torch
from torch import Tensor

from qbet_cli.models.building import Builder
from qbet_cli.models.logistic import LogisticModel
from qbet_cli.models.probes import plane_probe
from qbet_cli.models.problems import Plane
from qbet_cli.models.weights import Drawn, Normal
from qbet_cli.quantum.backends.base import Runner
from qbet_cli.quantum.evolution import Rows


class Logistic(Drawn):
    """2 sigmoid(x w + b) - 1, which is tanh((x w + b) / 2)"""

    def __init__(self, model: LogisticModel, problem: Plane, runner: Runner) -> None:
        super().__init__()
        self.weight = self.declare("weight", Normal(model.init_std), 2, 1)
        self.bias = self.declare("bias", Normal(model.init_std), 1, 1)

    def forward(self, x: Rows) -> Tensor:
        return (torch.baddbmm(self.bias, x, self.weight)[..., 0] / 2).tanh()


BUILDER = Builder(Logistic, plane_probe)
