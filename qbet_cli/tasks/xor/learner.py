"""Gradient descent on the cross-entropy of the XOR classifiers."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from qbet_cli.config.identity import Run
from qbet_cli.config.specs import Backend
from qbet_cli.models.building import circuits_of
from qbet_cli.models.problems import Plane
from qbet_cli.store.files import Arrays
from qbet_cli.store.records import Facts
from qbet_cli.tasks.dataset import Dataset
from qbet_cli.tasks.learner import PLATEAU, Assessment, BaseLearner, made_up_numbers
from qbet_cli.tasks.xor import SLICE_ANGLES, SLICE_RADIUS, Options
from qbet_cli.tasks.xor.data import grid

SURFACE_SIDE, EVALUATION_SIDE, SLICE_SIDE = 61, 25, 41
CLIP = 1e-9


def cross_entropy(scores: Tensor, signs: Tensor) -> Tensor:
    """For scores 2p - 1 and labels as -1 and +1."""
    return -(scores * signs).add(1).mul(0.5).clamp_min(CLIP).log().mean(1)


class Learner(BaseLearner):
    assessed = "accuracy"
    keeps_best = False  # There is no validation set.

    def __init__(self, runs: Sequence[Run], data: Dataset, device: torch.device) -> None:
        super().__init__(runs, data, device)
        self.curve_every = max(1, self.recipe.epochs // 125)
        self.splits = {
            split: (self.for_all(self.data[f"{split}_points"]).contiguous(), 2 * self.data[f"{split}_labels"] - 1)
            for split in ("train", "test")
        }

    @staticmethod
    def problem(options: Options, facts: Facts) -> Plane:
        return Plane()

    @staticmethod
    def made_up(facts: Facts) -> Dataset:
        points = made_up_numbers("points", (16, 2), 100).astype(np.float32) / 100
        labels = made_up_numbers("labels", (16,), 2).astype(np.float32)
        arrays: Arrays = {"train_points": points, "train_labels": labels, "test_points": points, "test_labels": labels}
        return Dataset(arrays, facts)

    def step(self, number: int) -> Tensor:
        points, signs = self.splits["train"]
        if self.epoch_steps > 1:
            rows = self.batch(number, len(signs))
            points, signs = points[0][rows], signs[rows]
        return self.descend(cross_entropy(self.network(points), signs), number)

    @torch.no_grad()
    def validate(self) -> Arrays:
        measured = {}
        for split, (points, signs) in self.splits.items():
            scores = self.network(points)
            measured[f"{split}_accuracy"] = 100 * ((scores > 0) == (signs > 0)).double().mean(1)
            measured[f"{split}_loss"] = cross_entropy(scores, signs)
            measured[f"{split}_mse"] = (scores - signs).square().mean(1)
        return {name: value.cpu().numpy() for name, value in measured.items()}

    def on_plateau(self, measured: Arrays) -> np.ndarray:
        return measured["train_loss"] > PLATEAU * np.log(2)

    def _loss_slice(self, name: str, angles: Tensor) -> np.ndarray:
        """The training loss as two angles move, and the others keep their trained values."""
        offsets = torch.linspace(-SLICE_RADIUS, SLICE_RADIUS, SLICE_SIDE, device=self.device)
        moved = angles.repeat(SLICE_SIDE**2, 1)
        moved[:, list(SLICE_ANGLES)] += torch.cartesian_prod(offsets, offsets).flip(1)
        points, signs = self.splits["train"]
        losses = [
            cross_entropy(
                torch.func.functional_call(self.network, {name: row}, points[:1].expand(len(row), -1, -1)), signs
            )
            for row in moved.split(SLICE_SIDE)
        ]
        return torch.stack(losses).cpu().numpy()

    @torch.no_grad()
    def finish(self) -> tuple[Arrays, Arrays]:
        self.reseed(self.steps)
        surface = self.network(self.for_all(torch.from_numpy(grid(SURFACE_SIDE)).to(self.device)))
        arrays = {"surface": surface.view(-1, SURFACE_SIDE, SURFACE_SIDE).cpu().numpy()}
        points, signs = self.splits["test"]
        arrays["test_predictions"] = (self.network(points) > 0).long().cpu().numpy()
        arrays["test_labels"] = self.for_all((signs > 0).long()).cpu().numpy()
        if self.runs[0].backend == Backend():
            for name in circuits_of(self.network):
                members = self.network.get_parameter(name)
                arrays["loss_slice"] = np.stack([self._loss_slice(name, angles) for angles in members])
        return {}, arrays

    def assess(self, examples: int) -> Assessment:
        """The outputs are the grid's scores; the metric is accuracy on test points, run in the same call."""
        points, signs = self.splits["test"]
        mesh = torch.from_numpy(grid(EVALUATION_SIDE)).to(self.device)
        scores = self.network(torch.cat([mesh, points[0, :examples]])[None])[0]
        right = (scores[len(mesh) :] > 0) == (signs[:examples] > 0)
        return Assessment(
            scores[: len(mesh)].view(EVALUATION_SIDE, -1).cpu().numpy(), 100 * right.double().mean().item()
        )
