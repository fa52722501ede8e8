"""The inputs of a probe, and the probe of any network that takes a vector."""

import math

import torch
from torch import Tensor, nn

from qbet_cli.config.model import Model
from qbet_cli.config.specs import Probe
from qbet_cli.models.building import network_for
from qbet_cli.models.problems import Features, Plane
from qbet_cli.models.weights import Drawn
from qbet_cli.quantum.backends.base import Runner


def bit_strings(n_bits: int) -> Tensor:
    """All 2^n strings in ascending order, first bit most significant."""
    return torch.arange(2**n_bits)[:, None] >> torch.arange(n_bits - 1, -1, -1) & 1


class VectorProbe(nn.Module):
    """The probe of a network that takes a vector, and gives one number."""

    inputs: Tensor

    def __init__(self, classifier: nn.Module, probe: Probe) -> None:
        super().__init__()
        inputs = torch.tensor(probe.values)[bit_strings(probe.n_bits)]
        if probe.shape:  # Each bit fills an equal stretch of every channel.
            pixels = math.prod(probe.shape[1:])
            bands = inputs[:, torch.arange(pixels) * probe.n_bits // pixels]
            inputs = bands.view(-1, 1, *probe.shape[1:]).expand(-1, *probe.shape)
        self.register_buffer("inputs", inputs, persistent=False)
        self.classifier = classifier

    def forward(self) -> Tensor:
        members = next(each.members for each in self.modules() if isinstance(each, Drawn))
        return self.classifier(self.inputs.expand(members, *self.inputs.shape)).reshape(members, -1)


def plane_probe(model: Model, probe: Probe, runner: Runner) -> VectorProbe:
    return VectorProbe(network_for(model, Plane(), runner), probe)


def features_probe(model: Model, probe: Probe, runner: Runner) -> VectorProbe:
    """The classifier, built for n inputs and one logit."""
    return VectorProbe(network_for(model, Features(probe.n_bits, 1), runner), probe)
