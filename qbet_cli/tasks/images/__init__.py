"""Image classification by the encoder."""

import math
from typing import Literal

from pydantic import Field, field_validator

from qbet_cli.config.specs import Spec
from qbet_cli.tasks import Kind


class Options(Spec):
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


def _tokens(options: Options, depth: int) -> list[tuple[int, int]]:
    """The last block needs only the class token's query."""
    count = options.patches + 1
    return [(count, count)] * (depth - 1) + [(1, count)]


KIND = Kind(
    name="images",
    architectures=("encoder",),
    options=Options,
    metrics={
        "train_accuracy": "Train accuracy (%)",
        "val_accuracy": "Validation accuracy (%)",
        "test_accuracy": "Test accuracy (%)",
    },
    headline="test_accuracy",
    select="val_accuracy",
    tokens=_tokens,
    figure_numbers={"heatmap": "Fig. 3", "top": "Table Ia", "bottom": "Table Ib", "versus": "Table II"},
)
