"""What the ridge score reads of a user's model."""

from torch import Tensor, nn


class LastHidden(nn.Module):
    """Gives the input of the last linear layer that the module runs, or else the module's output."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, x: Tensor) -> Tensor:
        found: list[Tensor] = []
        layers = [layer for layer in self.module.modules() if isinstance(layer, nn.Linear)]
        hooks = [layer.register_forward_pre_hook(lambda layer, inputs: found.append(inputs[0])) for layer in layers]
        try:
            out = self.module(x)
        finally:
            for hook in hooks:
                hook.remove()
        # A linear layer that comes first, and is the only one, would show the data and nothing of the model.
        return found[-1] if found and found[-1].data_ptr() != x.data_ptr() else out
