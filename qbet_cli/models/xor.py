"""The XOR study's classifiers. Each maps points (members, rows, 2) to the score 2 p(y = 1) - 1."""

import torch
from torch import Tensor, nn

from qbet_cli.config.specs import Model
from qbet_cli.models.inits import angle_prior
from qbet_cli.models.weights import Constant, Drawn, Normal
from qbet_cli.quantum.backends.base import Runner
from qbet_cli.quantum.parts import vqc_circuit
from qbet_cli.quantum.plain import Rows


class Logistic(Drawn):
    def __init__(self, std: float) -> None:
        super().__init__()
        self.weight = self.declare("weight", Normal(std), 2, 1)
        self.bias = self.declare("bias", Normal(std), 1, 1)

    def forward(self, x: Rows) -> Tensor:
        return (torch.baddbmm(self.bias, x, self.weight)[..., 0] / 2).tanh()  # 2 sigmoid(z) - 1


class Perceptron(Drawn):
    def __init__(self, std: float, hidden: int, activation: str) -> None:
        super().__init__()
        self.activation = getattr(torch, activation)
        self.w1 = self.declare("w1", Normal(std), hidden, 2)
        self.b1 = self.declare("b1", Constant(0.0), hidden, 1)
        self.w2 = self.declare("w2", Normal(std), 1, hidden)
        self.b2 = self.declare("b2", Constant(0.0), 1, 1)

    def forward(self, x: Rows) -> Tensor:
        hidden = self.activation(torch.baddbmm(self.b1, self.w1, x.mT))
        return (torch.baddbmm(self.b2, self.w2, hidden)[:, 0] / 2).tanh()


class Variational(Drawn):
    """RX(πx) on two wires, then layers of Rot and CNOT. p(y = 1) = (1 - ⟨Z_0⟩) / 2."""

    def __init__(self, spec: Model, runner: Runner) -> None:
        super().__init__()
        circuit = vqc_circuit(spec)
        self.runner, self.circuits = runner, {"angles": circuit}
        self.angles = self.declare("angles", angle_prior(spec, circuit, "query"), circuit.angles)

    def forward(self, x: Rows) -> Tensor:
        return -self.runner.run_rows(tuple(self.circuits.values()), x, [self.angles])[0][..., 0]


def classifier_for(spec: Model, runner: Runner) -> nn.Module:
    if spec.architecture == "vqc":
        return Variational(spec, runner)
    assert spec.init_std
    if spec.architecture == "logistic":
        return Logistic(spec.init_std)
    assert spec.width and spec.activation
    return Perceptron(spec.init_std, spec.width, spec.activation)
