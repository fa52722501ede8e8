"""Training an image classifier."""

import numpy as np
from torch import Tensor

from qbet_cli.models import ops
from qbet_cli.models.problems import Images
from qbet_cli.store.files import Arrays
from qbet_cli.store.records import Facts
from qbet_cli.tasks.classification.fitting import Fitting
from qbet_cli.tasks.classification.learner import ClassificationLearner
from qbet_cli.tasks.dataset import Dataset
from qbet_cli.tasks.images import Options
from qbet_cli.tasks.learner import made_up_numbers


class Learner(ClassificationLearner):
    inputs, chunk = "images", 256
    options: Options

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
        images, labels = self.examples("train")
        rows = self.batch(number, len(labels))
        flipped = self.uniform("flip", number, rows.shape[1]) < (0.5 if self.options.flip else 0)

        def loss_of(part: slice) -> Tensor:
            logits = self.network(ops.take_images(images, rows[:, part], flipped[:, part]))
            return self.loss(logits, labels[rows[:, part]])

        return self.descend_in_parts(loss_of, rows.shape[1], number)


class FittingLearner(Fitting, Learner):
    pass
