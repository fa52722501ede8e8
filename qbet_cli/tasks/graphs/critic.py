"""MolGAN's relational critic. It is plain PyTorch, since the gradient penalty differentiates it twice."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from qbet_cli.models.layers import Linear
from qbet_cli.tasks.graphs import Options


def _apply(layer: nn.Module, x: Tensor) -> Tensor:
    assert isinstance(layer, Linear) and layer.bias is not None
    return torch.baddbmm(layer.bias[:, None], x.flatten(1, -2), layer.weight.mT).unflatten(1, x.shape[1:-1])


class Critic(nn.Module):
    def __init__(self, options: Options, atoms: int, bonds: int) -> None:
        super().__init__()
        widths, self.relations = options.convolution_widths, bonds  # Each bond type but "none", and "self".
        self.first = Linear(bonds * atoms, widths[0])
        self.later = nn.ModuleList(Linear(a + atoms, bonds * b) for a, b in pairwise(widths))
        self.gate, self.content = (Linear(widths[-1] + atoms, options.aggregation_width) for _ in range(2))
        dense = [options.aggregation_width, *options.dense_widths]
        self.dense = nn.ModuleList(Linear(*pair) for pair in pairwise(dense))
        self.score = Linear(dense[-1], 1)

    def forward(self, atoms: Tensor, bonds: Tensor) -> Tensor:
        """A score for each graph, whatever the order of its nodes."""
        itself = torch.eye(atoms.shape[2], device=atoms.device)[..., None].expand_as(bonds[..., :1])
        links = torch.cat([itself, bonds[..., 1:]], -1)  # (members, batch, node, neighbour, relation)
        # The first layer's input is narrow, so it gathers neighbours before it multiplies.
        gathered = links.mT.flatten(2, 3) @ atoms
        h = _apply(self.first, gathered.reshape(*atoms.shape[:3], -1)).tanh()
        for layer in self.later:
            messages = _apply(layer, torch.cat([h, atoms], -1)).unflatten(-1, (self.relations, -1))
            h = (links.flatten(3) @ messages.flatten(2, 3)).tanh()
        h = torch.cat([h, atoms], -1)
        features = (_apply(self.gate, h).sigmoid() * _apply(self.content, h).tanh()).sum(2).tanh()
        for layer in self.dense:
            features = _apply(layer, features).tanh()
        return _apply(self.score, features)[..., 0]
