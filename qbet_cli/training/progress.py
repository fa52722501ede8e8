"""An ensemble part-way through training, and its checkpoints: one for each run."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from qbet_cli.models.weights import member_state
from qbet_cli.store.files import Arrays
from qbet_cli.tasks.learner import BaseLearner


class Progress:
    """Every array has a row for each run, and every weight has `learner.members_per_run` rows for each."""

    def __init__(self, learner: BaseLearner) -> None:
        self.learner, self.goal, self.count = learner, learner.options.goal, len(learner.runs)
        self.step, self.seconds = 0, 0.0  # A run's seconds are its share of the ensemble's.
        self.losses = torch.zeros(self.count, device=learner.device)  # summed since the last point of the curves
        self.curves: Arrays = {}
        self.best = {name: tensor.detach().clone() for name, tensor in member_state(learner.network).items()}

    def validate(self) -> Arrays:
        self.learner.network.eval()
        return self.learner.validate()

    def advance(self) -> bool:
        """Take a step. Returns whether it added a point to the learning curves."""
        learner = self.learner
        self.losses += learner.train_step(self.step)
        self.step += 1
        span = learner.epoch_steps * learner.curve_every
        if self.step % span and self.step < learner.steps:
            return False
        point = {"epoch": np.full(self.count, self.step // learner.epoch_steps)}
        point |= {"loss": self.losses.cpu().numpy() / (self.step % span or span)} | self.validate()
        for name, values in point.items():
            self.curves[name] = np.column_stack([self.curves[name], values]) if name in self.curves else values[:, None]
        self.losses = torch.zeros_like(self.losses)
        is_best = self.chosen() == self.curves["epoch"].shape[1] - 1
        improved = torch.from_numpy(is_best.repeat(learner.members_per_run)).to(learner.device)
        for name, tensor in member_state(learner.network).items():
            self.best[name][improved] = tensor.detach()[improved]
        return True

    def chosen(self) -> np.ndarray:
        """For each run, the point of the curves whose weights are kept."""
        merit = self.goal.merit(self.curves[self.goal.metric])
        return merit.argmax(1) if self.learner.keeps_best else np.full(len(merit), merit.shape[1] - 1)

    def diverged(self) -> np.ndarray:
        """For each run, the first epoch with a value that is not finite, or 0."""
        bad = ~np.isfinite(np.stack(list(self.curves.values()))).all(0)
        return np.where(bad.any(1), self.curves["epoch"][0, bad.argmax(1)], 0)

    def _trained(self) -> Iterator[tuple[str, Tensor, dict[str, Tensor]]]:
        """Each weight and buffer, with its optimiser's state."""
        for part, (module, optimiser) in self.learner.trained.items():
            for name, tensor in member_state(module).items():
                yield f"{part}/{name}", tensor, optimiser.state_of(tensor) if tensor.requires_grad else {}

    def checkpoint(self, place: int) -> Arrays:
        """Of one run. An optimiser's step count is one number for all members."""

        def own(tensor: Tensor) -> np.ndarray:
            return tensor.detach().unflatten(0, (self.count, -1))[place].squeeze(0).cpu().numpy()

        arrays = {f"best/{name}": own(tensor) for name, tensor in self.best.items()} | {"losses": own(self.losses)}
        for name, tensor, state in self._trained():
            arrays[name] = own(tensor)
            for key, value in state.items():
                arrays[f"{name}:{key}"] = value.cpu().numpy() if key == "step" else own(value)
        arrays |= {f"curve/{name}": values[place] for name, values in self.curves.items()}
        return arrays | {"step": np.array(self.step), "seconds": np.array(self.seconds)}

    def restore(self, checkpoints: Sequence[Arrays]) -> None:
        """From each run's checkpoint, all at one step."""
        arrays = {name: np.stack([each[name] for each in checkpoints]) for name in checkpoints[0]}

        def stored(name: str, like: Tensor) -> Tensor:
            return torch.from_numpy(arrays[name]).reshape(like.shape).to(like)

        self.step, self.seconds = int(arrays["step"][0]), float(arrays["seconds"].mean())
        self.curves = {name.removeprefix("curve/"): arrays[name] for name in arrays if name.startswith("curve/")}
        self.losses = stored("losses", self.losses)
        self.best = {name: stored(f"best/{name}", like) for name, like in self.best.items()}
        for name, tensor, state in self._trained():
            tensor.data.copy_(stored(name, tensor))
            for key, value in state.items():
                stored_name = f"{name}:{key}"
                value.copy_(torch.tensor(arrays[stored_name][0]) if key == "step" else stored(stored_name, value))
