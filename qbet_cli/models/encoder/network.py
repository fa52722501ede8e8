"""The encoder's network."""

import math
from functools import partial

import torch
from torch import Tensor, nn

from qbet_cli.errors import QbetError
from qbet_cli.kernels.tiles import unfold
from qbet_cli.models import ops
from qbet_cli.models.building import Builder
from qbet_cli.models.encoder import EncoderModel
from qbet_cli.models.layers import Linear
from qbet_cli.models.problems import Images
from qbet_cli.models.transformer.circuits import circuit_uses
from qbet_cli.models.transformer.features import attention_outputs
from qbet_cli.models.transformer.probe import TransformerProbe
from qbet_cli.models.transformer.trunk import Trunk
from qbet_cli.quantum.backends.base import Runner


def _patch_places(shape: tuple[int, ...], patches: int) -> Tensor:
    """For each patch, row by row, the places of its pixels in the flattened image."""
    channels, height, width = shape
    side = math.isqrt(patches)
    places = torch.arange(math.prod(shape)).view(channels, side, height // side, side, width // side)
    return places.permute(1, 3, 0, 2, 4).reshape(patches, -1)


class Encoder(nn.Module):
    """logits = head(trunk(embed(standardised patches))[class token])"""

    places: Tensor
    scale: Tensor
    shift: Tensor

    def __init__(self, model: EncoderModel, problem: Images, runner: Runner) -> None:
        super().__init__()
        self.shape = problem.shape
        self.register_buffer("places", _patch_places(problem.shape, problem.patches), persistent=False)
        pixels = self.places.shape[1]
        mean = torch.tensor(problem.mean).repeat_interleave(pixels // problem.shape[0])
        std = torch.tensor(problem.std).repeat_interleave(pixels // problem.shape[0])
        self.register_buffer("scale", 1 / std, persistent=False)
        self.register_buffer("shift", -mean / std, persistent=False)
        self.embed = Linear(pixels, model.width)
        self.trunk = Trunk(model, runner, problem.patches)
        self.head = Linear(model.width, problem.classes)

    def forward(self, images: Tensor) -> Tensor:
        if images.shape[2:] != self.shape:
            raise QbetError(f"This model takes images of shape {self.shape}, not {tuple(images.shape[2:])}.")
        batch = images.shape[1]
        x = ops.patches(images.flatten(2), self.places, self.trunk.lanes(batch))
        x = torch.addcmul(self.shift, x.to(self.scale.dtype), self.scale)
        x = self.trunk(self.trunk.place(self.embed(x)), rows=slice(0, 1))
        return unfold(self.head(x), batch)[:, :, 0]


BUILDER = Builder(Encoder, TransformerProbe, circuit_uses, partial(attention_outputs, rows=0))
