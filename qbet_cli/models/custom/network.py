"""A user's whole model, behind the adapter."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from qbet_cli.config.specs import Probe
from qbet_cli.errors import QbetError
from qbet_cli.models.adapter import UserModule
from qbet_cli.models.batching import Batching
from qbet_cli.models.building import Builder
from qbet_cli.models.custom import OwnModel
from qbet_cli.models.custom.features import LastHidden
from qbet_cli.models.instances import restoring_globals, seed_globals
from qbet_cli.models.layers import Standardise
from qbet_cli.models.probes import VectorProbe, features_probe
from qbet_cli.models.problems import Classification, Images
from qbet_cli.quantum.backends.base import Runner


class OwnNetwork(UserModule):
    """logits = module(standardised input)"""

    def __init__(self, model: OwnModel, problem: Classification, runner: Runner) -> None:
        super().__init__(model.module, [problem.shape, problem.classes], example=torch.ones(2, *problem.shape))
        self.outputs = problem.classes
        self.standardise = Standardise(problem)
        self.batching = Batching(model.module.name)

    def call(self, instance: nn.Module, inputs: Sequence[Tensor], shared: Sequence[Any]) -> Tensor:
        """Many QNodes are written for one row at a time."""
        return self.batching(instance, inputs[0])

    def forward(self, x: Tensor) -> Tensor:
        logits = self.each_member([self.standardise(x)])
        if logits.shape[1:2] != x.shape[1:2] or logits[0, 0].numel() != self.outputs:
            raise QbetError(
                f"{self.part.name} was built for outputs={self.outputs}, so it must give shape "
                f"{(x.shape[1], self.outputs)}, but it gave {tuple(logits.shape[1:])}."
            )
        return logits.reshape(*x.shape[:2], self.outputs)

    def last_hidden(self, x: Tensor) -> Tensor:
        batching, found = Batching(self.part.name), []
        with restoring_globals():
            for member, own in enumerate(self.standardise(x)):
                seed_globals(member)
                found.append(batching(LastHidden(self.instance(member)), own).reshape(len(own), -1))
        return torch.stack(found)


def probe(model: OwnModel, probe: Probe, runner: Runner) -> VectorProbe:
    if probe.shape is None:
        return features_probe(model, probe, runner)
    channels = probe.shape[0]
    unscaled = Images(probe.shape, 1, (0.0,) * channels, (1.0,) * channels, patches=1)
    return VectorProbe(OwnNetwork(model, unscaled, runner), probe)


BUILDER = Builder(OwnNetwork, probe, features=OwnNetwork.last_hidden)
