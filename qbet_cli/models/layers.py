"""The layers that architectures share, with PyTorch's default distributions.

Each takes and gives activations (members, ..., tokens, width).
"""

import torch
from torch import Tensor, nn

from qbet_cli.errors import QbetError
from qbet_cli.kernels.stream import Stream
from qbet_cli.kernels.tiles import Tokens
from qbet_cli.models import ops
from qbet_cli.models.inits import Init, Role
from qbet_cli.models.problems import Classification, Images
from qbet_cli.models.weights import Constant, Drawn, Normal, Uniform
from qbet_cli.quantum.backends.base import Runner
from qbet_cli.quantum.circuit import Circuit


class Linear(Drawn):
    """x Wᵀ + b"""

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


class LayerNorm(Drawn):
    """LN(x + plus). Taking the sum itself saves a pass over memory."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gain = self.declare("gain", Constant(1.0), width)
        self.bias = self.declare("bias", Constant(0.0), width)

    def forward(self, x: Tokens, plus: Tokens | None = None) -> Tokens:
        return ops.add_norm(x, torch.zeros_like(x) if plus is None else plus, self.gain, self.bias)


class Dropout(Drawn):
    """Its masks come from the stream of the training step, and its rate from the recipe."""

    is_random = True

    def __init__(self) -> None:
        super().__init__()
        self.rate = 0.0
        self.reseed(Stream(0))

    def reseed(self, stream: Stream) -> None:
        self.stream, self.calls = stream, 0

    def forward(self, x: Tokens) -> Tokens:
        if not (self.rate and self.training):
            return x
        self.calls += 1
        keep = self.stream.uniform(f"dropout {self.calls}", x.shape[1:]) >= self.rate
        return x * torch.from_numpy(keep).to(x) / (1 - self.rate)


class WithCircuits(Drawn):
    """A layer that has a backend run circuits."""

    def __init__(self, runner: Runner) -> None:
        super().__init__()
        self.runner = runner
        self.circuits: dict[str, Circuit] = {}  # by the name of the parameter that holds each one's angles

    def declare_angles(self, name: str, circuit: Circuit, init: Init, role: Role) -> nn.Parameter:
        self.circuits[name] = circuit
        return self.declare(name, init.prior(circuit, role), circuit.angles)


class Standardise(nn.Module):
    """(x - mean) / std for each channel of raw pixels. Features are standardised already."""

    mean: Tensor
    std: Tensor

    def __init__(self, problem: Classification) -> None:
        super().__init__()
        self.shape, self.needed = problem.shape, isinstance(problem, Images)
        mean, std = (problem.mean, problem.std) if isinstance(problem, Images) else ((0.0,), (1.0,))
        self.register_buffer("mean", torch.tensor(mean)[:, None, None], persistent=False)
        self.register_buffer("std", torch.tensor(std)[:, None, None], persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        """Of shape (members, batch, ...)."""
        if x.shape[2:] != self.shape:
            raise QbetError(f"This model takes samples of shape {self.shape}, not {tuple(x.shape[2:])}.")
        return (x.to(self.mean.dtype) - self.mean) / self.std if self.needed else x
