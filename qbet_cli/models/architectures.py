"""The three transformers with their task heads. Inputs and outputs are (members, batch, ...)."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from qbet_cli.config.specs import Model
from qbet_cli.errors import QbetError
from qbet_cli.kernels.tiles import Batch, fold, unfold
from qbet_cli.models import ops
from qbet_cli.models.layers import Embedding, Linear
from qbet_cli.models.transformer import Cache, Drop, Trunk
from qbet_cli.quantum.backends.base import Runner


class Encoder(nn.Module):
    """Raw pixels (channels, height, width) to class logits, read from the class token."""

    places: Tensor
    scale: Tensor
    shift: Tensor

    def __init__(
        self, spec: Model, runner: Runner, patches: int, shape: Sequence[int], mean: Tensor, std: Tensor, classes: int
    ) -> None:
        super().__init__()
        assert spec.width
        self.shape, side, index = (tuple(shape), math.isqrt(patches), torch.arange(math.prod(shape)).view(*shape))
        both = torch.stack([index, index.flip(-1)]).unflatten(3, (side, -1)).unflatten(2, (side, -1))
        self.register_buffer("places", both.permute(0, 2, 4, 1, 3, 5).reshape(2, patches, -1), persistent=False)
        pixels = self.places.shape[2]
        for name, value in (("scale", 1 / std), ("shift", -mean / std)):
            self.register_buffer(name, value.repeat_interleave(pixels // shape[0])[:, None], persistent=False)
        self.embed = Linear(pixels, spec.width)
        self.trunk = Trunk(spec, runner, patches)
        self.head = Linear(spec.width, classes)

    def forward(self, images: Tensor, drop: Drop = None, flipped: Tensor | None = None) -> Tensor:
        if images.shape[2:] != self.shape:
            raise QbetError(f"This model takes images of shape {self.shape}, not {tuple(images.shape[2:])}.")
        flipped = images.new_zeros(images.shape[:2], dtype=torch.bool) if flipped is None else flipped
        x = ops.patches(images.flatten(2), self.places, flipped, ops.lanes_for(self.scale, self.trunk.runner))
        x = self.embed(torch.addcmul(self.shift, x.to(self.scale.dtype), self.scale))
        x = self.trunk(self.trunk.place(x), rows=slice(0, 1), drop=drop)
        return unfold(self.head(x), images.shape[1])[:, :, 0]


class Decoder(nn.Module):
    """Token numbers to logits of each next token, under a causal mask."""

    def __init__(self, spec: Model, runner: Runner, kinds: int, length: int) -> None:
        super().__init__()
        assert spec.width
        self.embed = Embedding(kinds, spec.width)
        self.trunk = Trunk(spec, runner, length)
        self.head = Linear(spec.width, kinds)

    def forward(self, tokens: Tensor, drop: Drop = None, first: int = 0, caches: Sequence[Cache] = ()) -> Batch:
        weight = self.embed.weight
        folded = fold(tokens[..., None], ops.lanes_for(weight, self.trunk.runner))
        one_hot = (folded == torch.arange(weight.shape[2], device=tokens.device)[:, None]).to(weight.dtype)
        x = self.trunk(self.trunk.place(self.embed(one_hot), first), first=first, drop=drop, caches=caches)
        return unfold(self.head(x), tokens.shape[1])


class Generator(nn.Module):
    """Noise to logits of atoms (nodes, atom types) and of bonds (nodes, nodes, bond types)."""

    def __init__(
        self, spec: Model, runner: Runner, tokens: int, hidden: Sequence[int], shape: tuple[int, int, int]
    ) -> None:
        super().__init__()
        assert spec.width
        self.nodes, atoms, bonds = shape
        self.trunk = Trunk(spec, runner, tokens)
        self.mlp = nn.ModuleList(Linear(*pair) for pair in pairwise([tokens * spec.width, *hidden]))
        self.atoms = Linear(hidden[-1], self.nodes * atoms)
        self.bonds = Linear(hidden[-1], self.nodes**2 * bonds)

    def forward(self, noise: Batch, drop: Drop = None) -> tuple[Tensor, Tensor]:
        members, batch = noise.shape[:2]
        x = self.trunk(self.trunk.place(fold(noise, ops.lanes_for(noise, self.trunk.runner))), drop=drop)
        x = x.flatten(2, 3)[:, :, None]
        for layer in self.mlp:
            x = layer(x).tanh()
        atoms = unfold(self.atoms(x), batch).reshape(members, batch, self.nodes, -1)
        bonds = unfold(self.bonds(x), batch).reshape(members, batch, self.nodes, self.nodes, -1)
        return atoms, (bonds + bonds.transpose(2, 3)) / 2
