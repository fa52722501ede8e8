"""The updates of training. Each takes weights with a leading axis of members, and the rate anew at every step."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from qbet_cli.config.specs import Recipe

_EPSILON = 1e-8  # Adam's


class Optimiser(ABC):
    def __init__(self, weights: list[Tensor], recipe: Recipe) -> None:
        self.weights, self.recipe = weights, recipe

    @abstractmethod
    def step(self, gradients: Sequence[Tensor], rate: float) -> None: ...

    def state_of(self, weight: Tensor) -> dict[str, Tensor]:
        """What a checkpoint must hold for one weight. Writing into these tensors restores it."""
        return {}


class Descent(Optimiser):
    """w -= rate (gradient + decay w)"""

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor], rate: float) -> None:
        decay = self.recipe.weight_decay
        for weight, gradient in zip(self.weights, gradients, strict=True):
            weight.add_(gradient.add(weight, alpha=decay) if decay else gradient.contiguous(), alpha=-rate)


class Adam(Optimiser):
    """PyTorch's fused AdamW. Its function is called, since its class takes a second to import PyTorch's compiler."""

    def __init__(self, weights: list[Tensor], recipe: Recipe) -> None:
        super().__init__(weights, recipe)
        self.means = {weight: torch.zeros_like(weight) for weight in weights}
        self.squares = {weight: torch.zeros_like(weight) for weight in weights}
        self.counts = {weight: torch.zeros((), device=weight.device) for weight in weights}

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor], rate: float) -> None:
        adamw(
            params=self.weights,
            grads=[gradient.contiguous() for gradient in gradients],
            exp_avgs=list(self.means.values()),
            exp_avg_sqs=list(self.squares.values()),
            max_exp_avg_sqs=[],
            state_steps=list(self.counts.values()),
            fused=True,
            amsgrad=False,
            beta1=self.recipe.betas[0],
            beta2=self.recipe.betas[1],
            lr=rate,
            weight_decay=self.recipe.weight_decay,
            eps=_EPSILON,
            maximize=False,
        )

    def state_of(self, weight: Tensor) -> dict[str, Tensor]:
        return {"step": self.counts[weight], "exp_avg": self.means[weight], "exp_avg_sq": self.squares[weight]}


class OwnRates(Optimiser):
    """AdamW, or plain descent, where each member has a rate of its own. A step's `rate` multiplies them all.

    The weights become views of one vector, so that a step is a dozen operations however many there are. Each of
    these rounds once, and so a member gets the same numbers in any company.
    """

    def __init__(self, weights: list[Tensor], recipe: Recipe, rates: Tensor) -> None:
        super().__init__(weights, recipe)
        self.joined = torch.cat([weight.detach().flatten() for weight in weights])
        self.rates = torch.cat([rates.repeat_interleave(weight.shape[1:].numel()) for weight in weights])
        self.mean, self.square = torch.zeros_like(self.joined), torch.zeros_like(self.joined)
        self.count = torch.zeros((), dtype=torch.int64)
        self._states: dict[Tensor, dict[str, Tensor]] = {}
        start = 0
        for weight in weights:
            own = slice(start, start + weight.numel())
            weight.data, start = self.joined[own].view(weight.shape), own.stop
            moments = {"exp_avg": self.mean[own].view(weight.shape), "exp_avg_sq": self.square[own].view(weight.shape)}
            self._states[weight] = {"step": self.count} | moments

    def step(self, gradients: Sequence[Tensor], rate: float) -> None:
        direction = torch.cat([gradient.flatten() for gradient in gradients])
        if self.recipe.optimizer == "adam":
            (first, second), count = self.recipe.betas, int(self.count.add_(1))
            self.mean.mul_(first).add_(direction * (1 - first))
            self.square.mul_(second).add_((direction * direction.conj()).mul_(1 - second))
            spread = (self.square * (1 / (1 - second**count))).sqrt_().add_(_EPSILON)
            direction = (self.mean * (1 / (1 - first**count))).div_(spread)
        if self.recipe.weight_decay:
            direction += self.joined * self.recipe.weight_decay
        self.joined.sub_(direction.mul_(self.rates).mul_(rate))

    def state_of(self, weight: Tensor) -> dict[str, Tensor]:
        return self._states[weight]


class ByType(Optimiser):
    """`OwnRates` for a user's module whose weights are of several types, which one vector cannot hold."""

    def __init__(self, weights: list[Tensor], recipe: Recipe, rates: Tensor) -> None:
        super().__init__(weights, recipe)
        self.each = {weight: OwnRates([weight], recipe, rates) for weight in weights}

    def step(self, gradients: Sequence[Tensor], rate: float) -> None:
        for own, gradient in zip(self.each.values(), gradients, strict=True):
            own.step([gradient], rate)

    def state_of(self, weight: Tensor) -> dict[str, Tensor]:
        return self.each[weight].state_of(weight)


def optimiser_for(weights: list[Tensor], recipe: Recipe, rates: Tensor | None) -> Optimiser:
    if rates is not None:
        return (OwnRates if len({each.dtype for each in weights}) == 1 else ByType)(weights, recipe, rates)
    return Adam(weights, recipe) if recipe.optimizer == "adam" else Descent(weights, recipe)
