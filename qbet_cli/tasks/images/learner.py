"""Cross-entropy training of the image classifier."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from qbet_cli.config.identity import Run
from qbet_cli.models import ops
from qbet_cli.models.problems import Images
from qbet_cli.store.files import Arrays
from qbet_cli.store.records import Facts
from qbet_cli.tasks.dataset import Dataset
from qbet_cli.tasks.images import Options
from qbet_cli.tasks.learner import Assessment, BaseLearner, made_up_numbers


def _losses(logits: Tensor, labels: Tensor) -> Tensor:
    return cross_entropy(logits.flatten(0, 1), labels.flatten(), reduction="none").view(labels.shape)


class Learner(BaseLearner):
    assessed = "accuracy"

    def __init__(self, runs: Sequence[Run], data: Dataset, device: torch.device) -> None:
        super().__init__(runs, data, device)
        self.epoch_steps = self.batches(len(self.data["train_labels"]))

    @staticmethod
    def problem(options: Options, facts: Facts) -> Images:
        mean, std = tuple(facts["mean"]), tuple(facts["std"])
        return Images(tuple(facts["shape"]), len(facts["classes"]), mean, std, options.patches)

    @staticmethod
    def made_up(facts: Facts) -> Dataset:
        brightest = int(min(256, max(2, 2 * np.mean(facts["mean"]))))
        images = made_up_numbers("images", (16, *facts["shape"]), brightest).astype(np.uint8)
        labels = made_up_numbers("labels", (16,), len(facts["classes"]))
        arrays: Arrays = {}
        for split in ("train", "val", "test"):
            arrays |= {f"{split}_images": images, f"{split}_labels": labels}
        return Dataset(arrays, facts)

    def step(self, number: int) -> Tensor:
        rows = self.batch(number, len(self.data["train_labels"]))
        flipped = self.uniform("flip", number, rows.shape[1]) < (0.5 if self.options.flip else 0)
        logits = self.network(ops.take_images(self.data["train_images"], rows, flipped))
        return self.descend(_losses(logits, self.data["train_labels"][rows]).mean(1), number)

    @torch.no_grad()
    def _logits(self, images: Tensor) -> Tensor:
        return torch.cat([self.network(self.for_all(chunk)) for chunk in images.split(256)], 1)

    def _measure(self, split: str, logits: Tensor | None = None) -> Arrays:
        logits = self._logits(self.data[f"{split}_images"]) if logits is None else logits
        labels = self.for_all(self.data[f"{split}_labels"])
        accuracy = 100 * (logits.argmax(2) == labels).cpu().numpy().mean(1)
        return {f"{split}_accuracy": accuracy, f"{split}_loss": _losses(logits, labels).cpu().numpy().mean(1)}

    def validate(self) -> Arrays:
        return self._measure("val")

    def finish(self) -> tuple[Arrays, Arrays]:
        logits = self._logits(self.data["test_images"])
        kept = {"test_predictions": logits.argmax(2), "test_labels": self.for_all(self.data["test_labels"])}
        return self._measure("train") | self._measure("test", logits), {k: v.cpu().numpy() for k, v in kept.items()}

    def assess(self, examples: int) -> Assessment:
        chances = self._logits(self.data["test_images"][:examples])[0].softmax(1).cpu()
        right = chances.argmax(1) == self.data["test_labels"][:examples].cpu()
        return Assessment(chances.numpy(), 100 * float(right.numpy().mean()))
