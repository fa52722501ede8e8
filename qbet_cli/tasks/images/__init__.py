"""Image classification."""

import math
from typing import Literal

from pydantic import Field, field_validator

from qbet_cli.config.specs import InputSize
from qbet_cli.models.problems import Images
from qbet_cli.tasks import Kind
from qbet_cli.tasks.classification import ClassificationOptions


class Options(ClassificationOptions):
    source: Literal["digits", "cifar10", "folder"]
    patches: int = Field(ge=1, le=1024)
    flip: bool
    validation_share: float = Field(gt=0, le=0.5)
    test_share: float = Field(0.2, gt=0, le=0.5)  # where the data has no test set of its own
    image_size: int = Field(32, ge=1, le=512)  # of a folder's images

    fewest_epochs = 10

    @field_validator("patches")
    @classmethod
    def _square(cls, patches: int) -> int:
        if math.isqrt(patches) ** 2 != patches:
            raise ValueError("it should be a square number, such as 16 or 64")
        return patches

    @property
    def downloads(self) -> bool:
        return self.source == "cifar10"

    def input_size(self, path: str | None) -> InputSize:
        sides = {"digits": (1, 8, 8), "cifar10": (3, 32, 32), "folder": (3, self.image_size, self.image_size)}
        return InputSize(self.patches, sides[self.source])


KIND = Kind(
    name="images",
    problem=Images,
    options=Options,
    labelled=True,
    predicts=True,
    figures="classification.figures",
    figure_numbers={"heatmap": "Fig. 3", "top": "Table Ia", "bottom": "Table Ib", "versus": "Table II"},
)
