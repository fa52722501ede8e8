"""What the ridge score reads of a transformer."""

import torch
from torch import Tensor, nn

from qbet_cli.kernels.tiles import Tokens, unfold
from qbet_cli.models.transformer.attention import Attention


def attention_outputs(network: nn.Module, x: Tensor, rows: int | slice = slice(None)) -> Tensor:
    """Every attention layer's outputs at the rows that are read, side by side."""
    found: list[Tokens] = []
    layers = [layer for layer in network.modules() if isinstance(layer, Attention)]
    hooks = [layer.register_forward_hook(lambda layer, inputs, output: found.append(output)) for layer in layers]
    try:
        network(x)
    finally:
        for hook in hooks:
            hook.remove()
    return torch.cat([unfold(output, x.shape[1])[:, :, rows] for output in found], -1)
