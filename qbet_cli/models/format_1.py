"""Results of format 1 with a user's attention module.

They were computed in eval mode, all on one instance of the module. That instance kept its own buffers, and
its own angles in any TorchLayer, whatever was stored for them.
"""

from torch import nn

from qbet_cli.kernels.stream import Stream
from qbet_cli.models.adapter import UserModule, stacked_name
from qbet_cli.store.files import Arrays


def _untrained_names(layer: UserModule) -> list[str]:
    """The stacks that such a run neither drew for its seed nor trained."""
    instance = layer.instances[0]
    in_layers = {id(each) for module in instance.modules() for each in getattr(module, "qnode_weights", {}).values()}
    names = [name for name, parameter in instance.named_parameters() if id(parameter) in in_layers]
    return [stacked_name(name) for name in (*names, *dict(instance.named_buffers()))]


def weights_as_used(network: nn.Module, weights: Arrays) -> Arrays:
    """Put the network on that one instance, and return the weights that the run really computed with."""
    used = dict(weights)
    for path, layer in network.named_modules():
        if isinstance(layer, UserModule):
            layer.draw(Stream(0), "", {})
            used |= {f"{path}.{name}": getattr(layer, name)[0].detach().numpy() for name in _untrained_names(layer)}
    return used


def lacked_draws(network: nn.Module) -> bool:
    """Whether any of what that instance kept is random, and so should have been drawn for each trial and seed."""
    for layer in network.modules():
        if isinstance(layer, UserModule):
            layer.draw(Stream(0, range(4)), "", {})
            stacks = [getattr(layer, name) for name in _untrained_names(layer)]
            if any(stack.requires_grad or (stack != stack[0]).any() for stack in stacks):
                return True
    return False
