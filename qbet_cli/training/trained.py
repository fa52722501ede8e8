"""Bringing a trained model back from its stored weights."""

from typing import Any

import torch
from torch import Tensor, nn

from qbet_cli.errors import QbetError
from qbet_cli.kernels.stream import Stream
from qbet_cli.models import format_1
from qbet_cli.models.building import network_for
from qbet_cli.models.networks import FittedNetwork
from qbet_cli.models.weights import initialise, member_state
from qbet_cli.quantum.backends.base import Runner
from qbet_cli.quantum.backends.native import Native
from qbet_cli.store.files import Arrays
from qbet_cli.store.records import RunResult
from qbet_cli.tasks import kind_of, options_of_run
from qbet_cli.tasks.learner import learner_class


def restored(result: RunResult, weights: Arrays, runner: Runner | None = None) -> nn.Module:
    """The network of a finished run, with one member, on the CPU and in eval mode."""
    run = result.spec
    problem = learner_class(run).problem(options_of_run(run), result.facts)
    network = network_for(run.model, problem, runner or Native())
    if isinstance(network, FittedNetwork):
        network.load(weights)
        return network
    initialise(network, Stream(run.seed))  # A user's module may hold more than its weights.
    if result.format == 1:
        weights = format_1.weights_as_used(network, weights)
    state = member_state(network)
    if {name: tuple(each.shape[1:]) for name, each in state.items()} != {k: v.shape for k, v in weights.items()}:
        raise QbetError(f"The weights of run {run.id} do not fit the network that the code builds now.")
    for name, tensor in state.items():
        tensor.data = torch.from_numpy(weights[name])[None].to(tensor)
    return network


class LoadedModel(nn.Module):
    """A trained network that takes and gives ordinary batches. `facts` holds its classes or vocabulary."""

    def __init__(self, network: nn.Module, result: RunResult) -> None:
        super().__init__()
        self.network, self.facts, kind = network, result.facts, kind_of(result.spec.kind)
        self.prepare = getattr(kind.module("predicting"), "prepared", None) if kind.predicts else None

    def forward(self, x: Any) -> Tensor | tuple[Tensor, ...]:
        if self.prepare:
            x = torch.from_numpy(self.prepare(x, self.facts)).to(next(self.parameters(), torch.zeros(1)))
        out = self.network(torch.as_tensor(x)[None])
        return tuple(each[0] for each in out) if isinstance(out, tuple) else out[0]
