"""Cross-entropy training of the image classifier."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from qbet_cli.config.specs import Run
from qbet_cli.models.architectures import Encoder
from qbet_cli.quantum.backends.base import Runner
from qbet_cli.store.files import Arrays
from qbet_cli.tasks.dataset import Dataset
from qbet_cli.tasks.learner import Assessment, BaseLearner


def _losses(logits: Tensor, labels: Tensor) -> Tensor:
    return cross_entropy(logits.flatten(0, 1), labels.flatten(), reduction="none").view(labels.shape)


class Learner(BaseLearner):
    assessed = "accuracy"

    def __init__(self, run: Run, seeds: Sequence[int], data: Dataset, device: torch.device) -> None:
        super().__init__(run, seeds, data, device)
        self.epoch_steps = self.batches(len(self.data["train_labels"]))

    @staticmethod
    def build(run: Run, facts: dict[str, Any], runner: Runner) -> nn.Module:
        mean, std = torch.tensor(facts["mean"]), torch.tensor(facts["std"])
        return Encoder(run.model, runner, run.options["patches"], facts["shape"], mean, std, len(facts["classes"]))

    def step(self, number: int) -> Tensor:
        rows = self.batch(number, len(self.data["train_labels"]))
        images = self.data["train_images"].index_select(0, rows.flatten())
        flipped = self.uniform("flip", number, rows.shape[1]) < 0.5 if self.run.options["flip"] else None
        logits = self.network(images.unflatten(0, rows.shape), self.dropout(number), flipped)
        return self.descend(_losses(logits, self.data["train_labels"][rows]).mean(1), number)

    @torch.no_grad()
    def _logits(self, images: Tensor) -> Tensor:
        return torch.cat([self.network(self.for_all(chunk)) for chunk in images.split(256)], 1)

    def _measure(self, split: str) -> Arrays:
        logits, labels = (self._logits(self.data[f"{split}_images"]), self.for_all(self.data[f"{split}_labels"]))
        accuracy = 100 * (logits.argmax(2) == labels).cpu().numpy().mean(1)
        return {f"{split}_accuracy": accuracy, f"{split}_loss": _losses(logits, labels).cpu().numpy().mean(1)}

    def validate(self) -> Arrays:
        return self._measure("val")

    def finish(self) -> tuple[Arrays, Arrays]:
        return self._measure("train") | self._measure("test"), {}

    def assess(self, examples: int) -> Assessment:
        chances = self._logits(self.data["test_images"][:examples])[0].softmax(1).cpu()
        right = chances.argmax(1) == self.data["test_labels"][:examples].cpu()
        return Assessment(chances.numpy(), 100 * float(right.numpy().mean()))
