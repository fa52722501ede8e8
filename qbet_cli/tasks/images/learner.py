"""Cross-entropy training of the image classifier."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from qbet_cli.config.specs import Run
from qbet_cli.models.architectures import Encoder
from qbet_cli.models.transformer import Drop
from qbet_cli.quantum.backends.base import Runner
from qbet_cli.store.files import Arrays
from qbet_cli.tasks.dataset import Dataset
from qbet_cli.tasks.learner import Assessment, BaseLearner


class Classifier(nn.Module):
    """Raw pixels (members, batch, channels, height, width) to class logits."""

    scale: Tensor
    shift: Tensor

    def __init__(self, run: Run, facts: dict[str, Any], runner: Runner) -> None:
        super().__init__()
        self.side = math.isqrt(run.options["patches"])
        pixels = math.prod(facts["shape"]) // self.side**2
        mean, std = (
            torch.tensor(facts[key]).repeat_interleave(pixels // len(facts[key])) for key in ("mean", "std")
        )
        self.register_buffer("scale", 1 / std, persistent=False)
        self.register_buffer("shift", -mean / std, persistent=False)
        self.encoder = Encoder(run.model, runner, self.side**2, pixels, len(facts["classes"]))

    def forward(self, images: Tensor, drop: Drop = None) -> Tensor:
        cut = images.unflatten(4, (self.side, -1)).unflatten(3, (self.side, -1)).permute(0, 1, 3, 5, 2, 4, 6)
        patches = cut.reshape(*images.shape[:2], self.side**2, -1).to(self.scale.dtype)
        return self.encoder(torch.addcmul(self.shift, patches, self.scale), drop)


def _losses(logits: Tensor, labels: Tensor) -> Tensor:
    return cross_entropy(logits.flatten(0, 1), labels.flatten(), reduction="none").view(labels.shape)


class Learner(BaseLearner):
    assessed = "accuracy"

    def __init__(self, run: Run, seeds: Sequence[int], data: Dataset, device: torch.device) -> None:
        super().__init__(run, seeds, data, device)
        self.epoch_steps = self.batches(len(self.data["train_labels"]))

    @staticmethod
    def build(run: Run, facts: dict[str, Any], runner: Runner) -> nn.Module:
        return Classifier(run, facts, runner)

    def step(self, number: int) -> Tensor:
        rows = self.batch(number, len(self.data["train_labels"]))
        images = self.data["train_images"].index_select(0, rows.flatten())
        if self.run.options["flip"]:
            flipped = self.uniform("flip", number, rows.shape[1]).view(-1, 1, 1, 1) < 0.5
            images = torch.where(flipped, images.flip(-1), images)
        logits = self.network(images.unflatten(0, rows.shape), self.dropout(number))
        return self.descend(_losses(logits, self.data["train_labels"][rows]).mean(1), number)

    @torch.no_grad()
    def _logits(self, images: Tensor) -> Tensor:
        return torch.cat([self.network(self.for_all(chunk)) for chunk in images.split(256)], 1)

    def _measure(self, split: str) -> Arrays:
        logits, labels = (
            self._logits(self.data[f"{split}_images"]),
            self.for_all(self.data[f"{split}_labels"]),
        )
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
