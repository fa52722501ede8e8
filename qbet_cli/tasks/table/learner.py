"""Training a classifier of rows. With cross-validation, a run's members are its folds and then the final fit."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
import torch
from torch import Tensor

from qbet_cli.config.identity import Run
from qbet_cli.kernels.stream import Stream
from qbet_cli.models.problems import Features
from qbet_cli.store.files import Arrays
from qbet_cli.store.records import Facts
from qbet_cli.tasks.classification.fitting import Fitting
from qbet_cli.tasks.classification.learner import ClassificationLearner, Examples, Fold
from qbet_cli.tasks.classification.metrics import measured
from qbet_cli.tasks.dataset import Dataset
from qbet_cli.tasks.learner import made_up_numbers
from qbet_cli.tasks.table import Options

_CURVE_POINTS = 10


def _order(seed: int, epoch: int, span: range, length: int) -> np.ndarray:
    (generator,) = Stream(seed, epoch).generators("order")
    return span.start + np.resize(generator.permutation(len(span)), length)


_shared_order = lru_cache(maxsize=2048)(_order)  # A small table's shuffles cost as much as its steps.


class Learner(ClassificationLearner):
    inputs, chunk = "rows", 1024

    def __init__(self, runs: Sequence[Run], data: Dataset, device: torch.device) -> None:
        self.cross_validates = "fold" in data.arrays
        if self.members_for(runs[0], data) > 1:
            self.keeps_best = False  # The final fit has no validation rows to choose an epoch on.
            self.curve_every = max(1, runs[0].recipe.epochs // _CURVE_POINTS)
        super().__init__(runs, data, device)
        self._epoch: tuple[int, Tensor] | None = None

    @staticmethod
    def members_for(run: Run, data: Dataset) -> int:
        return len(data.arrays["fold_rows"]) + 1 if "fold" in data.arrays and run.model.takes_steps else 1

    @staticmethod
    def problem(options: Options, facts: Facts) -> Features:
        return Features(len(facts["preparation"]["means"]), len(facts["classes"]))

    @staticmethod
    def made_up(facts: Facts) -> Dataset:
        numbers = made_up_numbers("rows", (16, len(facts["preparation"]["means"])), 400)
        rows, labels = (numbers / 100 - 2).astype(np.float32), np.arange(16) % min(4, len(facts["classes"]))
        arrays: Arrays = {}
        for split in ("train", "val", "test"):
            arrays |= {f"{split}_rows": rows, f"{split}_labels": labels}
        return Dataset(arrays, facts)

    def folds(self) -> list[Fold]:
        if not self.cross_validates:
            return super().folds()
        labels, folds = self.data["train_labels"], []
        for number, rows in enumerate(self.data["fold_rows"]):
            held = self.data["fold"] == number
            folds.append(Fold(Examples(rows[~held], labels[~held]), Examples(rows[held], labels[held])))
        return folds

    def training_sets(self) -> list[Examples]:
        folds = self.folds() if self.members_per_run > 1 else []
        return [*(fold.train for fold in folds), self.examples("train")]

    @cached_property
    def _pool(self) -> tuple[Examples, list[range]]:
        """The training sets end to end, and where each member's lies."""
        sets = self.training_sets()
        ends = np.cumsum([len(each.labels) for each in sets]).tolist()
        spans = [range(start, end) for start, end in zip([0, *ends], ends, strict=False)]
        joined = Examples(*map(torch.cat, zip(*sets, strict=True))) if len(sets) > 1 else sets[0]
        return joined, spans * len(self.runs)

    def _rows(self, number: int) -> Tensor:
        """Each member's batch. Batches are full, so an epoch ends by going round its shuffled rows again."""
        epoch, place = divmod(number, self.epoch_steps)
        count = len(self.data["train_labels"])
        size = min(self.recipe.batch_size or count, count)
        if self._epoch is None or self._epoch[0] != epoch:
            order = _shared_order if self.cross_validates else _order
            members = list(zip(self.seeds, self._pool[1], strict=True))
            # Members that differ only in their rate share one.
            orders = {(seed, span): order(seed, epoch, span, size * self.epoch_steps) for seed, span in set(members)}
            stacked = np.stack([orders[member] for member in members])
            self._epoch = epoch, torch.from_numpy(stacked).to(self.device)
        return self._epoch[1][:, place * size : (place + 1) * size]

    def step(self, number: int) -> Tensor:
        (inputs, labels), rows = self._pool[0], self._rows(number)

        def loss_of(part: slice) -> Tensor:
            own = rows[:, part]
            batch = inputs.index_select(0, own.flatten()).unflatten(0, own.shape)  # Faster than inputs[own].
            return self.loss(self.network(batch), labels.take(own))

        loss = self.descend_in_parts(loss_of, rows.shape[1], number)
        return loss[self.members_per_run - 1 :: self.members_per_run]

    @cached_property
    def _held_out(self) -> tuple[Tensor, Tensor, Tensor]:
        """Each of a run's members' validation rows, padded to one length; which of them count; and their labels."""
        held = [fold.validation for fold in self.folds()]
        held.append(Examples(held[0].inputs[:0], held[0].labels[:0]))  # The final fit has none.
        inputs = torch.nn.utils.rnn.pad_sequence([each.inputs for each in held], batch_first=True)
        lengths = torch.tensor([len(each.labels) for each in held], device=self.device)
        counted = torch.arange(inputs.shape[1], device=self.device) < lengths[:, None]
        return inputs, counted, torch.cat([each.labels for each in held])

    @torch.no_grad()
    def validate(self) -> Arrays:
        """With cross-validation, over all the rows, each predicted by the member that never saw it."""
        if not self.cross_validates:
            return super().validate()
        inputs, counted, labels = self._held_out
        logits = self.network(inputs.repeat(len(self.runs), 1, 1)).unflatten(0, (len(self.runs), -1))
        return measured("val", logits[:, counted], labels, [self.options.metric])


class FittingLearner(Fitting, Learner):
    pass
