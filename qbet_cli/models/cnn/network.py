"""The convolutional network."""

import torch
from torch import Tensor
from torch.nn import functional

from qbet_cli.models import ops
from qbet_cli.models.building import Builder
from qbet_cli.models.cnn import ConvolutionalModel
from qbet_cli.models.layers import Linear, Standardise
from qbet_cli.models.problems import Images
from qbet_cli.models.weights import Drawn, Uniform
from qbet_cli.quantum.backends.base import Runner

_MOST_SIDE = 8  # of the last feature map


class Convolution(Drawn):
    """maxpool(ReLU(3 × 3 convolution)), with PyTorch's default distribution. It halves the side, rounding up."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = (9 * inputs) ** -0.5
        self.weight = self.declare("weight", Uniform(-bound, bound), outputs, inputs, 3, 3)
        self.bias = self.declare("bias", Uniform(-bound, bound), outputs)

    def forward(self, x: Tensor, member: int) -> Tensor:
        x = functional.conv2d(x, self.weight[member], self.bias[member], padding=1)
        return functional.max_pool2d(x, 2, ceil_mode=True).relu()


class Convolutional(Drawn):
    """logits = head(convolution(convolution(standardised image)))"""

    def __init__(self, model: ConvolutionalModel, problem: Images, runner: Runner) -> None:
        super().__init__()
        channels, height, width = problem.shape
        self.sides = (min(_MOST_SIDE, -(-height // 4)), min(_MOST_SIDE, -(-width // 4)))
        self.standardise = Standardise(problem)
        self.first = Convolution(channels, model.width)
        self.second = Convolution(model.width, 2 * model.width)
        self.head = Linear(2 * model.width * self.sides[0] * self.sides[1], problem.classes)

    def forward(self, images: Tensor) -> Tensor:
        features = []
        for member, x in enumerate(self.standardise(images)):
            x = self.second(self.first(x.contiguous(memory_format=torch.channels_last), member), member)
            if x.shape[2:] != self.sides:
                x = ops.average_pool(x, self.sides)
            features.append(x.flatten(1))
        return self.head(torch.stack(features))


BUILDER = Builder(Convolutional, probe=None)
