"""The trunk of a transformer: positions, perhaps a class token, and the blocks."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from qbet_cli.kernels.simd import LANES
from qbet_cli.kernels.tiles import Tokens, has_kernels
from qbet_cli.models import ops
from qbet_cli.models.layers import Dropout, LayerNorm
from qbet_cli.models.transformer.block import Block
from qbet_cli.models.transformer.settings import Transformer
from qbet_cli.models.transformer.view import ALL, Memory, View
from qbet_cli.models.weights import Drawn, Normal, per_member
from qbet_cli.quantum.backends.base import Runner


def sinusoids(length: int, width: int) -> Tensor:
    """Base 10000, sin and cos interleaved."""
    phase = torch.arange(length)[:, None] / 10000 ** (torch.arange(width) // 2 * 2 / width)
    return torch.where(torch.arange(width) % 2 == 0, phase.sin(), phase.cos())


class Trunk(Drawn):
    positions: Tensor

    def __init__(self, model: Transformer, runner: Runner, length: int) -> None:
        super().__init__()
        self.model, self.runner, self.length = model, runner, length
        if model.learns_positions:
            self.declare("positions", Normal(1.0), length, model.width)
        else:
            self.register_buffer("positions", sinusoids(length, model.width)[None], persistent=False)
        self.class_token = self.declare("class_token", Normal(0.02), 1, model.width) if model.has_class_token else None
        dropout = Dropout()
        self.blocks = nn.ModuleList(Block(model, runner, dropout) for _ in range(model.depth))
        self.norm = LayerNorm(model.width) if model.norm == "pre" else None  # Those blocks end without one.

    def lanes(self, batch: int) -> int:
        """How many lanes a batch should be folded into."""
        if self.training and self.model.module and batch % LANES:
            return 1  # A user's module may keep statistics of the batch, so it must see no padding.
        return LANES if self.runner.tiled and has_kernels(self.positions) else 1

    def place(self, x: Tokens, first: int = 0) -> Tokens:
        """Add the positions from `first` on, and put the class token in front."""
        x = x + per_member(self.positions[:, first : first + x.shape[-2]], x)
        if self.class_token is None:
            return x
        return ops.join_rows(per_member(self.class_token, x).expand_as(x[..., :1, :]), x)

    def new_memories(self) -> list[Memory]:
        return [Memory(self.length) for _ in self.blocks]

    def forward(
        self,
        x: Tokens,
        causal: bool = False,
        rows: slice = ALL,
        choices: Tokens | None = None,
        memories: Sequence[Memory] = (),
    ) -> Tokens:
        """The last block's output. `View` explains the other arguments."""
        for i, block in enumerate(self.blocks):
            view = View(
                causal,
                rows=rows if i == len(self.blocks) - 1 else ALL,
                choices=choices if i == 0 else None,
                memory=memories[i] if memories else None,
            )
            x = block(x, view)
        return x if self.norm is None else self.norm(x)
