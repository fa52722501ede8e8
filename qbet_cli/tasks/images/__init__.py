"""Image classification."""

import math
from typing import Literal

from pydantic import Field, field_validator

from qbet_cli.models.problems import Images, InputSize
from qbet_cli.store.rows import Goal
from qbet_cli.tasks import Kind, TaskOptions

METRICS = {
    "train_accuracy": "Train accuracy (%)",
    "val_accuracy": "Validation accuracy (%)",
    "test_accuracy": "Test accuracy (%)",
}


class Options(TaskOptions):
    source: Literal["digits", "cifar10", "folder"]
    patches: int = Field(ge=1, le=1024)
    flip: bool
    validation_share: float = Field(gt=0, le=0.5)
    test_share: float = Field(0.2, gt=0, le=0.5)  # where the data has no test set of its own
    image_size: int = Field(32, ge=1, le=512)  # of a folder's images

    @field_validator("patches")
    @classmethod
    def _square(cls, patches: int) -> int:
        if math.isqrt(patches) ** 2 != patches:
            raise ValueError("it should be a square number, such as 16 or 64")
        return patches

    @property
    def metrics(self) -> dict[str, str]:
        return METRICS

    @property
    def goal(self) -> Goal:
        return Goal("val_accuracy")

    @property
    def headline(self) -> str:
        return "test_accuracy"

    @property
    def downloads(self) -> bool:
        return self.source == "cifar10"

    def input_size(self, path: str | None) -> InputSize:
        pixels = {"digits": 8 * 8, "cifar10": 3 * 32 * 32, "folder": 3 * self.image_size**2}
        return InputSize(self.patches, pixels[self.source])


KIND = Kind(
    name="images",
    problem=Images,
    options=Options,
    figure_numbers={"heatmap": "Fig. 3", "top": "Table Ia", "bottom": "Table Ib", "versus": "Table II"},
)
