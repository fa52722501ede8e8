"""The block, and the trunk that the encoder, the decoder and the generator share."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from qbet_cli.config.specs import Model
from qbet_cli.kernels.tiles import Tokens
from qbet_cli.models import ops
from qbet_cli.models.attention import Attention, Classical, Quantum
from qbet_cli.models.custom import Custom
from qbet_cli.models.layers import AddNorm, Linear
from qbet_cli.models.weights import Drawn, Normal
from qbet_cli.quantum.backends.base import Runner

Drop = Callable[[Tokens], Tokens] | None
Cache = list[Tokens]  # a block's keys and values so far; empty at first
ALL = slice(None)


class Block(nn.Module):
    """H = LN(X + attention(X)), then LN(H + FFN(H)). One head, no output projection."""

    def __init__(self, spec: Model, runner: Runner) -> None:
        super().__init__()
        assert spec.width and spec.ffn_ratio
        self.attention: Attention
        if spec.module:
            self.attention = Custom(spec, spec.module, spec.width)
        else:
            self.attention = Quantum(spec, runner) if spec.has_circuit else Classical(spec, spec.width)
        self.up = Linear(spec.width, spec.ffn_ratio * spec.width)
        self.down = Linear(spec.ffn_ratio * spec.width, spec.width)
        self.norm1, self.norm2 = AddNorm(spec.width), AddNorm(spec.width)

    def forward(self, queries: Tokens, projected: Sequence[Tokens], first: int | None, drop: Drop) -> Tokens:
        q, k, v = projected
        mixed = self.attention.mix(q, k, v, first)
        hidden = self.norm1(queries, drop(mixed) if drop else mixed)
        assert self.up.bias is not None and self.down.bias is not None
        fed = ops.feed_forward(hidden, self.up.weight, self.up.bias, self.down.weight, self.down.bias)
        return self.norm2(hidden, drop(fed) if drop else fed)


def sinusoids(length: int, width: int) -> Tensor:
    """Base 10000, sin and cos interleaved."""
    phase = torch.arange(length)[:, None] / 10000 ** (torch.arange(width) // 2 * 2 / width)
    return torch.where(torch.arange(width) % 2 == 0, phase.sin(), phase.cos())


class Trunk(Drawn):
    """Positions, the encoder's class token, and the blocks."""

    positions: Tensor

    def __init__(self, spec: Model, runner: Runner, length: int) -> None:
        super().__init__()
        assert spec.width and spec.depth
        self.runner = runner
        if spec.architecture == "sam_gan":
            self.register_buffer("positions", sinusoids(length, spec.width)[None], persistent=False)
        else:
            self.declare("positions", Normal(1.0), length, spec.width)
        encoder = spec.architecture == "encoder"
        self.class_token = self.declare("class_token", Normal(0.02), 1, spec.width) if encoder else None
        self.blocks = nn.ModuleList(Block(spec, runner) for _ in range(spec.depth))

    def place(self, x: Tokens, first: int = 0) -> Tokens:
        """Add positions from `first` on, and put the class token in front."""
        x = x + self.positions[:, None, first : first + x.shape[2], :, None]
        if self.class_token is None:
            return x
        return torch.cat([self.class_token[:, None, :, :, None].expand_as(x[:, :, :1]), x], 2)

    def forward(
        self,
        x: Tokens,
        rows: slice = ALL,
        first: int | None = None,
        drop: Drop = None,
        caches: Sequence[Cache] = (),
        projected: Sequence[Tokens] = (),
    ) -> Tokens:
        """The last block's output at `rows`.

        `first` turns on the causal mask, and is the position of x's first token; `caches` hold
        what came before it. `projected` is the first block's q, k and v, if the caller has them.
        """
        for i, block in enumerate(self.blocks):
            assert isinstance(block, Block)
            needed = rows if i == len(self.blocks) - 1 else ALL
            queries = x if needed == ALL else x[:, :, needed].contiguous()
            if i == 0 and projected:
                q, k, v = projected[0][:, :, needed], *projected[1:]
            else:
                q, k, v = block.attention.project(queries, x)
            if caches:
                k, v = self._remember(caches[i], (k, v), first or 0)
            x = block(queries, (q, k, v), first, drop)
        return x

    def _remember(self, cache: Cache, new: tuple[Tokens, Tokens], first: int) -> Cache:
        if not cache:
            cache += [each.new_zeros(*each.shape[:2], self.positions.shape[1], *each.shape[3:]) for each in new]
        for held, each in zip(cache, new, strict=True):
            held[:, :, first : first + each.shape[2]] = each
        return cache
