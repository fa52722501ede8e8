"""The XOR study: small classifiers of points in the plane."""

from typing import Any, Literal

from pydantic import Field, model_validator

from qbet_cli.config.specs import InputSize, Seed
from qbet_cli.models.problems import Plane
from qbet_cli.store.rows import Goal
from qbet_cli.tasks import Kind, TaskOptions

_USES = {
    "A": (),
    "B": ("sigma", "per_cluster", "test_share", "data_seed"),
    "C": ("threshold", "points", "test_share", "data_seed"),
}
PLANE = (-0.5, 1.5)  # what decision surfaces and the evaluation grid cover, on both axes
SLICE_ANGLES, SLICE_RADIUS = (1, 4), 1.5  # a loss slice moves the first layer's two RY angles
METRICS = {
    "train_accuracy": "Train accuracy (%)",
    "test_accuracy": "Test accuracy (%)",
    "test_loss": "Test cross-entropy",
    "test_mse": "Test squared error",
}


class Options(TaskOptions):
    dataset: Literal["A", "B", "C"]
    sigma: float | None = Field(ge=0)
    per_cluster: int | None = Field(ge=1, le=100_000)
    threshold: float | None = Field(gt=0, lt=1)
    points: int | None = Field(ge=4, le=400_000)
    test_share: float | None = Field(gt=0, le=0.5)
    data_seed: Seed | None

    chosen_on = "training loss"

    @model_validator(mode="before")
    @classmethod
    def _only_what_is_used(cls, values: dict[str, Any]) -> dict[str, Any]:
        dataset = str(values.get("dataset")).upper()
        used = _USES.get(dataset, ())
        if unset := [key for key in used if values.get(key) is None]:
            raise ValueError(f"{unset[0]}=null: data set {dataset} needs a value")
        return values | {key: None for key in cls.model_fields if key not in used} | {"dataset": dataset}

    @property
    def metrics(self) -> dict[str, str]:
        return METRICS

    @property
    def goal(self) -> Goal:
        """There is no validation set."""
        return Goal("train_loss", lower_is_better=True)

    @property
    def headline(self) -> str:
        return "test_accuracy"

    def input_size(self, path: str | None) -> InputSize:
        return InputSize(shape=(2,))


KIND = Kind(
    name="xor",
    problem=Plane,
    options=Options,
    tiny=True,
    judged=False,
    figures="xor.figures",
)
