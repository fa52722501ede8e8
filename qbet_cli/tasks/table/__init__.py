"""Classifying the rows of a table."""

import math

from pydantic import Field

from qbet_cli.config.specs import InputSize
from qbet_cli.models.problems import Features
from qbet_cli.tasks import Kind
from qbet_cli.tasks.classification import ClassificationOptions
from qbet_cli.tasks.loading import load_data

USUAL_STEPS, FEWEST_EPOCHS = 400, 5


class Options(ClassificationOptions):
    target: str | None
    drop: list[str]
    test_share: float = Field(gt=0, le=0.5)  # where the data has no test set of its own
    validation_share: float = Field(gt=0, le=0.5)  # of a table too large for cross-validation
    folds: int = Field(ge=2, le=20)

    inherited = ("target", "drop")

    def input_size(self, path: str | None) -> InputSize:
        return InputSize(shape=load_data(KIND.name, self.stored(), path).arrays["train_rows"].shape[1:])

    def usual_epochs(self, path: str | None, batch_size: int | None) -> int:
        rows = len(load_data(KIND.name, self.stored(), path).arrays["train_rows"])
        return max(FEWEST_EPOCHS, math.ceil(USUAL_STEPS / math.ceil(rows / (batch_size or rows))))


KIND = Kind(
    name="table",
    problem=Features,
    options=Options,
    tiny=True,
    mixes_rates=True,
    labelled=True,
    predicts=True,
    figures="classification.figures",
)
