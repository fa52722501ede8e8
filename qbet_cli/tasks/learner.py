"""What the training loop, and a trained model's users, ask of a task."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from qbet_cli.config.identity import Run
from qbet_cli.errors import QbetError
from qbet_cli.kernels.stream import Stream
from qbet_cli.models.building import network_for
from qbet_cli.models.layers import Dropout
from qbet_cli.models.problems import Problem
from qbet_cli.models.weights import Drawn, initialise, member_state
from qbet_cli.quantum.backends import runner_for
from qbet_cli.store.files import Arrays
from qbet_cli.store.records import Facts
from qbet_cli.tasks import kind_of, options_of_run
from qbet_cli.tasks.dataset import Dataset
from qbet_cli.tasks.loading import steps_of
from qbet_cli.tasks.optimisers import Optimiser, optimiser_for

PLATEAU = 0.9  # A loss above this share of a trivial model's is still on the first plateau.


class Assessment(NamedTuple):
    """A trained model on a bounded sample, for comparing backends."""

    outputs: np.ndarray
    metric: float


def gradients_of(loss: Tensor, weights: list[Tensor]) -> Sequence[Tensor]:
    """Of each member's loss, which depends on its own weights alone."""
    return torch.autograd.grad(loss.sum(), weights, materialize_grads=True)


class BaseLearner(ABC):
    """Trains the seeds of one configuration as the members of one network.

    Whatever is random in a step comes from the stream of the seeds and that step's number, so
    weights and optimiser states are all that a checkpoint needs. Arrays have a row for each run.
    """

    assessed: ClassVar[str]  # the name of `assess`'s metric
    keeps_best = True  # end on the weights that validated best, not on the last
    curve_every = 1  # epochs
    splits_batches = False  # whether its step goes through `descend_in_parts`
    memory_factor = 1.5  # A backward pass holds gradients beside what its forward pass has kept.
    part: int | None = None  # the most examples of a batch that it takes at once
    tuned: str | None = None  # what it settled on, if it tunes itself

    def __init__(self, runs: Sequence[Run], data: Dataset, device: torch.device) -> None:
        self.runs, self.recipe, self.device = list(runs), runs[0].recipe, device
        self.members_per_run = self.members_for(runs[0], data)
        members = [run for run in runs for _ in range(self.members_per_run)]
        self.seeds = [run.seed for run in members]
        mixed = kind_of(runs[0].kind).mixes_rates
        self.rates = torch.tensor([run.recipe.lr for run in members], device=device) if mixed else None
        self.options: Any = options_of_run(runs[0])
        self.dataset = data
        self.epoch_steps = steps_of(runs[0], data) // self.recipe.epochs
        self.data = {name: torch.from_numpy(array).to(device) for name, array in data.arrays.items()}
        self.runner = runner_for(runs[0].backend)
        self.trained: dict[str, tuple[nn.Module, Optimiser]] = {}
        self.network = network_for(runs[0].model, self.problem(self.options, data.facts), self.runner)
        if runs[0].model.takes_steps:
            self.add("network", self.network)
        for layer in self.network.modules():
            if isinstance(layer, Dropout):
                layer.rate = self.recipe.dropout
        self._random_layers = [each for each in self.network.modules() if isinstance(each, Drawn) and each.is_random]
        self._order: tuple[int, Tensor] | None = None

    @staticmethod
    @abstractmethod
    def problem(options: Any, facts: Facts) -> Problem:
        """What the network must compute."""

    @staticmethod
    @abstractmethod
    def made_up(facts: Facts) -> Dataset:
        """A few fixed examples of the data's shape. What the code makes of them shows whether it has changed."""

    @staticmethod
    def members_for(run: Run, data: Dataset) -> int:
        """How many networks one run trains."""
        return 1

    @abstractmethod
    def step(self, number: int) -> Tensor:
        """Take one step, and return its loss."""

    @abstractmethod
    def validate(self) -> Arrays:
        """A point of each learning curve, the goal's metric among them."""

    @abstractmethod
    def on_plateau(self, measured: Arrays) -> np.ndarray:
        """Given what `validate` gave: which runs do hardly better than a model that ignores what matters."""

    @abstractmethod
    def finish(self) -> tuple[Arrays, Arrays]:
        """The final metrics, and the arrays that the report needs."""

    @abstractmethod
    def assess(self, examples: int) -> Assessment:
        """Run the first member on about this many fixed, held-out examples."""

    @property
    def steps(self) -> int:
        return self.recipe.epochs * self.epoch_steps

    def train_step(self, number: int) -> Tensor:
        """`step`, in train mode. The other methods want `network.eval()` first."""
        if not self.network.training:
            self.network.train()
        self.reseed(number)
        return self.step(number)

    def use(self, network: nn.Module) -> None:
        """Measure this trained network, which has one member, in place of its own."""
        self.network, self.members_per_run, self.seeds = network, 1, self.seeds[-1:]

    def weights_of(self, place: int) -> Arrays:
        """What is stored of one run: its last member's weights and buffers."""
        member = (place + 1) * self.members_per_run - 1
        return {name: tensor[member].detach().cpu().numpy() for name, tensor in member_state(self.network).items()}

    def never_predicted(self, arrays: Arrays) -> list[str]:
        """The classes that a run misses altogether, given its part of `finish`'s arrays."""
        return []

    def reseed(self, number: int) -> None:
        """Start the masks, shots and users' random numbers of this step."""
        if self._random_layers or not self.runner.exact:
            stream = Stream(self.seeds, number)
            self.runner.reseed(stream)
            for layer in self._random_layers:
                layer.reseed(stream)

    def add(self, name: str, module: nn.Module) -> None:
        """Draw a module's members, and give it an optimiser."""
        initialise(module.to(self.device), Stream(self.seeds))
        weights: list[Tensor] = [each for each in module.parameters() if each.requires_grad]
        if not weights:
            raise QbetError(f"{self.runs[0].label} has no trainable parameter.")
        self.trained[name] = module, optimiser_for(weights, self.recipe, self.rates)

    def rate(self, number: int) -> float:
        """The schedule's, for this step. Where members have their own rates, it is a factor on those."""
        rate = (self.recipe.lr if self.rates is None else 1.0) * min(1, (number + 1) / max(1, self.recipe.warmup))
        decay = (1 + math.cos(math.pi * number / self.steps)) / 2
        return rate * decay if self.recipe.schedule == "cosine" else rate

    def descend(self, loss: Tensor, number: int) -> Tensor:
        """One update of each member on its own loss."""
        optimiser = self.trained["network"][1]
        optimiser.step(gradients_of(loss, optimiser.weights), self.rate(number))
        return loss.detach()

    def descend_in_parts(
        self, loss_of: Callable[[slice], Tensor], size: int, number: int, counts: Tensor | None = None
    ) -> Tensor:
        """`descend`, where `loss_of` gives the mean loss of some of a batch's `size` examples.

        `counts` (members, size) says how many terms each example has in that mean, if not one.
        """
        if self.part is None or size <= self.part:
            return self.descend(loss_of(slice(None)), number)
        optimiser, total = self.trained["network"][1], torch.zeros(len(self.seeds), device=self.device)
        counts = torch.ones(1, size, device=self.device) if counts is None else counts
        sums = [torch.zeros_like(weight) for weight in optimiser.weights]
        for start in range(0, size, self.part):
            part = slice(start, start + self.part)
            loss = loss_of(part) * counts[:, part].sum(1) / counts.sum(1)
            total += loss.detach()
            for summed, gradient in zip(sums, gradients_of(loss, optimiser.weights), strict=True):
                summed += gradient
        optimiser.step(sums, self.rate(number))
        return total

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

    def for_all(self, x: Tensor) -> Tensor:
        """The same input for every member."""
        return x.expand(len(self.seeds), *x.shape)


def learner_class(run: Run) -> type[BaseLearner]:
    module = kind_of(run.kind).module("learner")
    return module.Learner if run.model.takes_steps else module.FittingLearner


def made_up_numbers(name: str, shape: Sequence[int], below: int) -> np.ndarray:
    """Whole numbers from 0, the same in every release of every library."""
    return Stream(0).uniform(name, shape, 0, below)[0].astype(np.int64).clip(0, below - 1)
