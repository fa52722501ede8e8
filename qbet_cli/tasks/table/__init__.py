"""Classifying the rows of a table."""

from pydantic import Field

from qbet_cli.config.specs import InputSize
from qbet_cli.models.problems import Features
from qbet_cli.tasks import Kind
from qbet_cli.tasks.classification import ClassificationOptions
from qbet_cli.tasks.loading import load_data


class Options(ClassificationOptions):
    target: str | None
    drop: list[str]
    test_share: float = Field(gt=0, le=0.5)  # where the data has no test set of its own
    validation_share: float = Field(gt=0, le=0.5)  # of a table too large for cross-validation
    folds: int = Field(ge=2, le=20)

    fewest_epochs = 5
    inherited = ("target", "drop")

    def input_size(self, path: str | None) -> InputSize:
        return InputSize(shape=load_data(KIND.name, self.stored(), path).arrays["train_rows"].shape[1:])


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
