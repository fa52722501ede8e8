"""Classical layers, with PyTorch's default distributions."""

import torch
from torch import Tensor

from qbet_cli.kernels.stream import Stream
from qbet_cli.kernels.tiles import Tokens
from qbet_cli.models import ops
from qbet_cli.models.weights import Constant, Drawn, Normal, Uniform


class Linear(Drawn):
    def __init__(self, inputs: int, outputs: int, bias: bool = True) -> None:
        super().__init__()
        prior = Uniform(-(inputs**-0.5), inputs**-0.5)
        self.weight = self.declare("weight", prior, outputs, inputs)
        self.bias = self.declare("bias", prior, outputs) if bias else None

    def forward(self, x: Tokens) -> Tokens:
        return ops.linear(x, self.weight, self.bias)


class Embedding(Drawn):
    """Takes one-hot tokens, so that its gradient is summed in a fixed order on every device."""

    def __init__(self, kinds: int, width: int) -> None:
        super().__init__()
        self.weight = self.declare("weight", Normal(1.0), width, kinds)

    def forward(self, one_hot: Tokens) -> Tokens:
        return ops.linear(one_hot, self.weight, None)


class AddNorm(Drawn):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.gain = self.declare("gain", Constant(1.0), width)
        self.bias = self.declare("bias", Constant(0.0), width)

    def forward(self, x: Tokens, y: Tokens) -> Tokens:
        return ops.add_norm(x, y, self.gain, self.bias)


class Dropout:
    """Masks for one training step, from the stream of that step's seeds."""

    def __init__(self, rate: float, stream: Stream) -> None:
        self.rate, self.stream, self.calls = rate, stream, 0

    def __call__(self, x: Tokens) -> Tokens:
        self.calls += 1
        # Drawn sample by sample, so that a mask does not depend on the number of lanes.
        by_sample = x.movedim(-1, 2)
        keep: Tensor = torch.from_numpy(self.stream.uniform(f"dropout {self.calls}", by_sample.shape[1:]) >= self.rate)
        return x * keep.movedim(2, -1).to(x) / (1 - self.rate)
