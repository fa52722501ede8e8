"""What the training loop, and a trained model's users, ask of a task."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from qbet_cli.config.specs import Run
from qbet_cli.kernels.stream import Stream
from qbet_cli.models.layers import Dropout
from qbet_cli.models.weights import initialise
from qbet_cli.quantum.backends import runner_for
from qbet_cli.quantum.backends.base import Runner
from qbet_cli.store.files import Arrays
from qbet_cli.tasks.dataset import Dataset


class Assessment(NamedTuple):
    """A trained model on a bounded sample, for comparing backends."""

    outputs: np.ndarray
    metric: float


class BaseLearner(ABC):
    """Trains the seeds of one configuration as the members of one network.

    Whatever is random in a step comes from the stream of the seeds and that step's number, so
    weights and optimiser states are all that a checkpoint needs. Arrays have a row for each seed.
    """

    assessed: ClassVar[str]  # the name of `assess`'s metric
    keeps_best: ClassVar[bool] = True  # end on the weights that validated best, not on the last
    epoch_steps: int
    curve_every = 1  # epochs

    def __init__(self, run: Run, seeds: Sequence[int], data: Dataset, device: torch.device) -> None:
        self.run, self.recipe, self.seeds, self.device = run, run.recipe, list(seeds), device
        self.data = {name: torch.from_numpy(array).to(device) for name, array in data.arrays.items()}
        self.dataset, self.runner = data, runner_for(run.backend)
        self.trained: dict[str, tuple[nn.Module, torch.optim.Optimizer]] = {}
        self.network = self.add("network", self.build(run, data.facts, self.runner))
        self._order: tuple[int, Tensor] | None = None

    @staticmethod
    @abstractmethod
    def build(run: Run, facts: dict[str, Any], runner: Runner) -> nn.Module:
        """The network, with no members yet."""

    @abstractmethod
    def step(self, number: int) -> Tensor:
        """Take one step, and return its loss."""

    @abstractmethod
    def validate(self) -> Arrays:
        """A point of each learning curve, the kind's `select` among them."""

    @abstractmethod
    def finish(self) -> tuple[Arrays, Arrays]:
        """The final metrics, and the arrays that the task's figures need."""

    @abstractmethod
    def assess(self, examples: int) -> Assessment:
        """Run the first member on about this many fixed, held-out examples."""

    @property
    def steps(self) -> int:
        return self.recipe.epochs * self.epoch_steps

    def add(self, name: str, module: nn.Module) -> nn.Module:
        initialise(module.to(self.device), Stream(self.seeds))
        weights, recipe = [each for each in module.parameters() if each.requires_grad], self.recipe
        optimizer: torch.optim.Optimizer
        if recipe.optimizer == "sgd":
            optimizer = torch.optim.SGD(weights, recipe.lr, weight_decay=recipe.weight_decay)
        else:
            optimizer = torch.optim.AdamW(
                weights, recipe.lr, recipe.betas, weight_decay=recipe.weight_decay, fused=True
            )
        self.trained[name] = module, optimizer
        return module

    def descend(self, loss: Tensor, number: int, name: str = "network") -> Tensor:
        """One update of each member on its own loss, at the schedule's rate for this step."""
        (group,) = self.trained[name][1].param_groups
        rate = self.recipe.lr * min(1, (number + 1) / max(1, self.recipe.warmup))
        decay = (1 + math.cos(math.pi * number / self.steps)) / 2
        group["lr"] = rate * decay if self.recipe.schedule == "cosine" else rate
        gradients = torch.autograd.grad(loss.sum(), group["params"], materialize_grads=True)
        for weight, gradient in zip(group["params"], gradients, strict=True):
            weight.grad = gradient.contiguous()
        self.trained[name][1].step()
        return loss.detach()

    def batches(self, count: int) -> int:
        """How many batches make an epoch of `count` rows."""
        return math.ceil(count / (self.recipe.batch_size or count))

    def batch(self, number: int, count: int) -> Tensor:
        """The rows of this batch for each seed. Each pass over the data has its own shuffle."""
        epoch, place = divmod(number, self.batches(count))
        if self._order is None or self._order[0] != epoch:
            orders = [each.permutation(count) for each in Stream(self.seeds, epoch).generators("order")]
            self._order = epoch, torch.from_numpy(np.stack(orders)).to(self.device)
        size = self.recipe.batch_size or count
        return self._order[1][:, place * size : (place + 1) * size]

    def uniform(self, name: str, number: int, *shape: int) -> Tensor:
        return torch.from_numpy(Stream(self.seeds, number).uniform(name, shape)).to(self.device)

    def dropout(self, number: int) -> Dropout | None:
        return Dropout(self.recipe.dropout, Stream(self.seeds, number)) if self.recipe.dropout else None

    def for_all(self, x: Tensor) -> Tensor:
        """The same input for every member."""
        return x.expand(len(self.seeds), *x.shape)
