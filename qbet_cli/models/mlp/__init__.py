"""A perceptron with one hidden layer."""

from typing import Literal

from qbet_cli.config.model import Model
from qbet_cli.config.specs import Positive, Width
from qbet_cli.models.problems import Features, Plane


class PerceptronModel(Model):
    width: Width
    activation: Literal["sigmoid", "tanh"]
    init_std: Positive

    solves = (Plane, Features)
    reads = ("width", "activation", "init_std")
    in_label = ("width", "activation")

    @property
    def name(self) -> str:
        return f"mlp h={self.width} tanh" if self.activation == "tanh" else f"mlp h={self.width}"


MODEL = PerceptronModel
