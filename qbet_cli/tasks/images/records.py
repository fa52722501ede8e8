"""Images as the readers hand them over."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

_SHOWN = 8


@dataclass(frozen=True)
class Images:
    pixels: np.ndarray  # uint8, (count, channels, height, width)
    labels: np.ndarray  # indices into the classes
    names: np.ndarray  # a file's path or an array's row, for the notes
    details: np.ndarray  # a checksum of what the pixels may not show yet (low bits, transparency), or 0

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> Images:
        return Images(self.pixels[rows], self.labels[rows], self.names[rows], self.details[rows])


def numbered(pixels: np.ndarray, labels: np.ndarray, title: str) -> Images:
    """The images of an array, each named by its row."""
    names = np.array([f"{title}[{row}]" for row in range(len(labels))], object)
    return Images(pixels, labels.astype(np.int64), names, np.zeros(len(labels), np.int64))


@dataclass(frozen=True)
class Reading:
    splits: dict[str, Images]  # train, val and test
    classes: list[str]
    facts: dict[str, Any] = field(default_factory=dict)  # how the pixels were prepared, where that is not the default
    notes: list[str] = field(default_factory=list)


def some(names: Sequence[str]) -> str:
    """The first few names, for a note or an error."""
    shown = ", ".join(names[:_SHOWN])
    return f"{shown}, ..." if len(names) > _SHOWN else shown


def noted(remark: str, names: Sequence[str]) -> list[str]:
    """A note on these images, or none if there are none."""
    return [f"  {remark} ({len(names):,}): {some(names)}"] if len(names) else []
