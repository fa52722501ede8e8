"""What classifiers share in training: the weighted cross-entropy, and how they are measured."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor

from qbet_cli.config.identity import Run
from qbet_cli.models.networks import Observing
from qbet_cli.store.files import Arrays
from qbet_cli.tasks.classification import ClassificationOptions
from qbet_cli.tasks.classification.metrics import METRICS, balancing_weights, losses, measured
from qbet_cli.tasks.dataset import Dataset, sample_rows
from qbet_cli.tasks.learner import PLATEAU, Assessment, BaseLearner


class Examples(NamedTuple):
    inputs: Tensor
    labels: Tensor


class Fold(NamedTuple):
    train: Examples
    validation: Examples


class ClassificationLearner(BaseLearner):
    """Its data has the arrays SPLIT_`inputs` and SPLIT_labels, for the splits train, val and test."""

    assessed = "accuracy"
    splits_batches = True
    inputs: ClassVar[str]
    chunk: ClassVar[int]  # examples that are measured at once
    options: ClassificationOptions

    def __init__(self, runs: Sequence[Run], data: Dataset, device: torch.device) -> None:
        super().__init__(runs, data, device)
        self.classes = len(data.facts["classes"])
        own = self.training_sets() * len(runs)
        self.class_weights = None  # (members, classes)
        if self.options.class_weight:
            self.class_weights = torch.stack([balancing_weights(each.labels, self.classes) for each in own])
        if isinstance(self.network, Observing):
            self.network.observe([each.inputs for each in own])

    @classmethod
    def labelled_sample(cls, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
        """Training inputs and their labels."""
        rows = sample_rows(len(data.arrays["train_labels"]), 2048)
        return data.arrays[f"train_{cls.inputs}"][rows], data.arrays["train_labels"][rows]

    def examples(self, split: str) -> Examples:
        return Examples(self.data[f"{split}_{self.inputs}"], self.data[f"{split}_labels"])

    def folds(self) -> list[Fold]:
        """What a model is validated on."""
        return [Fold(self.examples("train"), self.examples("val"))]

    def training_sets(self) -> list[Examples]:
        """Of each of a run's members. The last is that of the model which is tested and kept."""
        return [self.examples("train")]

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Of each member, on its own batch."""
        each = losses(logits, labels)
        return (each if self.class_weights is None else each * self.class_weights.gather(1, labels)).mean(1)

    @torch.no_grad()
    def logits(self, inputs: Tensor) -> Tensor:
        """Of each run's last member."""
        last = slice(self.members_per_run - 1, None, self.members_per_run)
        return torch.cat([self.network(self.for_all(chunk))[last] for chunk in inputs.split(self.chunk)], 1)

    def validate(self) -> Arrays:
        inputs, labels = self.examples("val")
        return measured("val", self.logits(inputs), labels, [self.options.metric])

    def on_plateau(self, measured: Arrays) -> np.ndarray:
        """The trivial model knows only how common each class is."""
        counts = np.unique(self.dataset.arrays["train_labels"], return_counts=True)[1]
        shares = counts / counts.sum()
        guessed = np.full(len(shares), 1 / len(shares)) if self.options.class_weight else shares
        return measured["val_loss"] > PLATEAU * -(shares @ np.log(guessed))

    def finish(self) -> tuple[Arrays, Arrays]:
        train, test = self.examples("train"), self.examples("test")
        logits = self.logits(test.inputs)
        metrics = measured("train", self.logits(train.inputs), train.labels) | measured(
            "test", logits, test.labels, METRICS
        )
        kept = {
            "test_predictions": logits.argmax(2).cpu().numpy(),
            "test_probabilities": logits.softmax(2).cpu().numpy(),
            "test_labels": np.tile(test.labels.cpu().numpy(), (len(logits), 1)),
        }
        kept["train_counts"] = np.tile(np.bincount(train.labels.cpu(), minlength=self.classes), (len(logits), 1))
        if self.dataset.places is not None:
            kept["test_places"] = np.tile(self.dataset.places, (len(logits), 1))
        return metrics, kept

    def never_predicted(self, arrays: Arrays) -> list[str]:
        missed = np.setdiff1d(arrays["test_labels"], arrays["test_predictions"])
        return [self.dataset.facts["classes"][label] for label in missed]

    def assess(self, examples: int) -> Assessment:
        inputs, labels = self.examples("test")
        chances = self.logits(inputs[:examples])[0].softmax(1).cpu()
        right = chances.argmax(1) == labels[:examples].cpu()
        return Assessment(chances.numpy(), 100 * float(right.numpy().mean()))
