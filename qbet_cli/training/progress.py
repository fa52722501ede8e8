"""An ensemble part-way through training, and its checkpoints: one for each seed."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from qbet_cli.store.files import Arrays
from qbet_cli.tasks import Kind
from qbet_cli.tasks.learner import BaseLearner


class Progress:
    """Every array has a row for each seed."""

    def __init__(self, learner: BaseLearner, kind: Kind) -> None:
        self.learner, self.kind, members = learner, kind, len(learner.seeds)
        self.step, self.seconds = 0, 0.0  # A seed's seconds are its share of the ensemble's.
        self.losses = torch.zeros(members, device=learner.device)  # summed since the last point of the curves
        self.curves: Arrays = {}
        self.best = {name: weight.detach().clone() for name, weight in learner.network.named_parameters()}

    def advance(self) -> bool:
        """Take a step. Returns whether it added a point to the learning curves."""
        learner = self.learner
        self.losses += learner.step(self.step)
        self.step += 1
        span = learner.epoch_steps * learner.curve_every
        if self.step % span and self.step < learner.steps:
            return False
        point = {"epoch": np.full(len(learner.seeds), self.step // learner.epoch_steps)}
        point |= {"loss": self.losses.cpu().numpy() / (self.step % span or span)} | learner.validate()
        for name, values in point.items():
            self.curves[name] = np.column_stack([self.curves[name], values]) if name in self.curves else values[:, None]
        self.losses = torch.zeros_like(self.losses)
        improved = torch.from_numpy(self.chosen() == self.curves["epoch"].shape[1] - 1).to(learner.device)
        for name, weight in learner.network.named_parameters():
            self.best[name][improved] = weight.detach()[improved]
        return True

    def chosen(self) -> np.ndarray:
        """For each seed, the point of the curves whose weights are kept."""
        merit = self.kind.merit(self.curves[self.kind.select])
        return merit.argmax(1) if self.learner.keeps_best else np.full(len(merit), merit.shape[1] - 1)

    def diverged(self) -> np.ndarray:
        """For each seed, the first epoch with a value that is not finite, or 0."""
        bad = ~np.isfinite(np.stack(list(self.curves.values()))).all(0)
        return np.where(bad.any(1), self.curves["epoch"][0, bad.argmax(1)], 0)

    def _weights(self) -> Iterator[tuple[str, Tensor, dict[str, Tensor]]]:
        for part, (module, optimizer) in self.learner.trained.items():
            for name, weight in module.named_parameters():
                yield f"{part}/{name}", weight, optimizer.state[weight] if weight.requires_grad else {}

    def checkpoint(self, member: int) -> Arrays:
        tensors = {f"best/{name}": weight[member] for name, weight in self.best.items()} | {
            "losses": self.losses[member]
        }
        for name, weight, state in self._weights():
            tensors[name] = weight[member]
            tensors |= {f"{name}:{key}": value[member] if value.ndim else value for key, value in state.items()}
        arrays = {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}
        arrays |= {f"curve/{name}": values[member] for name, values in self.curves.items()}
        return arrays | {"step": np.array(self.step), "seconds": np.array(self.seconds)}

    def restore(self, checkpoints: Sequence[Arrays]) -> None:
        """From each seed's checkpoint, all at one step."""
        arrays = {name: np.stack([each[name] for each in checkpoints]) for name in checkpoints[0]}
        self.step, self.seconds = int(arrays.pop("step")[0]), float(arrays.pop("seconds").mean())
        self.curves = {
            name.removeprefix("curve/"): arrays.pop(name) for name in list(arrays) if name.startswith("curve/")
        }
        tensors = {name: torch.from_numpy(array).to(self.learner.device) for name, array in arrays.items()}
        self.losses, self.best = tensors["losses"], {name: tensors[f"best/{name}"] for name in self.best}
        for name, weight, state in self._weights():
            weight.data = tensors[name]
            for key, tensor in tensors.items():
                if key.startswith(f"{name}:"):  # An optimiser's step count is one number for all members.
                    state[key.removeprefix(f"{name}:")] = tensor if tensor.ndim > 1 else tensor[0].clone()
