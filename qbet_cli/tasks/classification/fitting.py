"""Training a classifier that is fitted in one go: it is tuned on the folds, and then fitted once more."""

import time
from typing import Any, NamedTuple

import torch
from torch import Tensor

from qbet_cli.config.labels import as_typed
from qbet_cli.models.networks import FittedNetwork
from qbet_cli.store.files import Arrays
from qbet_cli.tasks.classification.learner import ClassificationLearner, Examples, Fold
from qbet_cli.tasks.classification.metrics import balancing_weights, measured
from qbet_cli.tasks.dataset import sample_rows

_TIMED_EXAMPLES = 1000


class _Tried(NamedTuple):
    chosen: dict[str, Any]
    logits: Tensor  # of all folds' validation examples, before calibration
    metrics: Arrays


class Fitting(ClassificationLearner):
    """Its one step does it all. A task's `FittingLearner` joins this to its own learner."""

    network: FittedNetwork

    def _fit(self, examples: Examples, chosen: dict[str, Any]) -> None:
        labels = examples.labels.cpu()
        weights = balancing_weights(labels, self.classes)[labels].numpy() if self.options.class_weight else None
        self.network.fit(examples.inputs, labels.numpy(), weights, self.seeds[0], chosen)

    def _try(self, chosen: dict[str, Any], folds: list[Fold], labels: Tensor) -> _Tried:
        found = []
        for fold in folds:
            self._fit(fold.train, chosen)
            found.append(self.logits(fold.validation.inputs)[0])
        logits = torch.cat(found)
        calibrated = self.network.calibrated(logits, labels)
        return _Tried(chosen, logits, measured("val", calibrated[None], labels, [self.options.metric]))

    def step(self, number: int) -> Tensor:
        self.network.cpu()
        folds, train, metric = self.folds(), self.examples("train"), self.options.goal.metric
        labels = torch.cat([fold.validation.labels for fold in folds])
        tried = [self._try(chosen, folds, labels) for chosen in self.network.candidates(len(train.labels))]
        self.best = min(tried, key=lambda each: (-each.metrics[metric][0], each.metrics["val_loss"][0]))
        if len(folds) > 1 or self.best is not tried[-1]:  # Otherwise it is the fit that was made last.
            self._fit(train, self.best.chosen)
            self.network.calibrated(self.best.logits, labels)
        words = [f"{name}={as_typed(value)}" for name, value in self.best.chosen.items()]
        self.tuned = " ".join([*words, self.runs[0].model.caveat(len(train.labels)) or ""]).strip() or None
        return torch.from_numpy(self.best.metrics["val_loss"]).to(self.device)

    def validate(self) -> Arrays:
        return self.best.metrics

    def estimated_seconds(self) -> float:
        """From one fit, to a sample if there are many examples."""
        self.network.cpu()
        inputs, labels = self.examples("train")
        candidates, rows = self.network.candidates(len(labels)), sample_rows(len(labels), _TIMED_EXAMPLES)
        for _ in range(2):  # The first fit loads the library.
            began = time.perf_counter()
            self._fit(Examples(inputs[rows], labels[rows]), candidates[len(candidates) // 2])
        seconds = (time.perf_counter() - began) * self.network.effort(len(labels)) / self.network.effort(len(rows))
        return seconds * (len(candidates) * len(self.folds()) + 1)

    def weights_of(self, place: int) -> Arrays:
        return self.network.arrays()
