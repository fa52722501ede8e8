"""From a picture to a model's pixels, in one way for the whole data set, which its training images decide."""

import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from qbet_cli.tasks.images.pictures import Picture

BACKGROUNDS = {255: "white", 0: "black", 128: "grey"}
_MOST_DIM_BITS = 14  # With more, the high byte alone keeps at least 64 levels.
_ALIKE = 32  # levels within which two colours are hard to tell apart


@dataclass(frozen=True)
class Preparation:
    """A model's facts hold the fields that differ from these defaults, which therefore never change."""

    bit_depth: int = 16  # how many bits of a 16-bit image are in use
    background: int | None = None  # the grey level behind transparent pixels; with none, transparency is dropped

    @classmethod
    def of(cls, facts: dict[str, Any]) -> Preparation:
        return cls(facts.get("bit_depth", cls.bit_depth), facts.get("background"))

    def facts(self) -> dict[str, int]:
        defaults = asdict(Preparation())
        return {name: value for name, value in asdict(self).items() if value != defaults[name]}


@dataclass(frozen=True)
class Survey:
    """What one picture asks of the preparation."""

    detail: int = 0  # a checksum of its 16-bit values and its transparency, or 0 if it has neither
    peak: int = 0  # its largest value, if it has 16 bits and is not blank
    contrasts: tuple[float, ...] = ()  # of its visible pixels with each background, if it has transparency
    needs_background: bool = False


def _needs_background(colours: np.ndarray, opacity: np.ndarray) -> bool:
    """Whether the drawing has the colour that is stored under the transparent pixels, and so would merge with them."""
    hidden = np.average(colours, axis=0, weights=1 - opacity)
    merging = np.average(np.abs(colours - hidden).max(1) < _ALIKE, weights=opacity)
    is_cut_out = opacity.mean() < 0.9  # and not a photograph with rounded corners
    return bool(merging > (0.2 if is_cut_out else 0.99))


def survey(picture: Picture) -> Survey:
    colours, alpha = picture.colours, picture.alpha
    if alpha is None and not picture.deep:
        return Survey()
    detail = zlib.crc32(colours.tobytes())
    peak = int(colours.max()) if picture.deep and (colours != colours[0, 0]).any() else 0
    if alpha is None:
        return Survey(detail, peak)
    levels = (colours >> 8 if picture.deep else colours).reshape(alpha.size, -1).astype(np.float32)
    opacity = alpha.ravel() / alpha.max()
    contrasts = tuple(float(np.average(np.abs(levels - level).mean(1), weights=opacity)) for level in BACKGROUNDS)
    return Survey(zlib.crc32(alpha.tobytes(), detail), peak, contrasts, _needs_background(levels, opacity))


def preparation_for(training: Sequence[Survey]) -> Preparation:
    """The fewest bits that hold every value, and the background on which the faintest drawing shows best."""
    bits = max(each.peak for each in training).bit_length()
    bit_depth = max(bits, 8) if 0 < bits <= _MOST_DIM_BITS else 16
    if not any(each.needs_background for each in training):
        return Preparation(bit_depth)
    faintest = np.min([each.contrasts for each in training if each.contrasts], axis=0)
    return Preparation(bit_depth, list(BACKGROUNDS)[faintest.argmax()])


def fitted(colours: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """uint8 (height, width, channels), cropped about its centre and resized to `shape`, which has channels first."""
    channels, height, width = shape
    if colours.shape[2] == 3:
        image = Image.fromarray(colours).convert("L" if channels == 1 else "RGB")
        return np.moveaxis(np.atleast_3d(np.asarray(ImageOps.fit(image, (width, height)))), 2, 0)
    planes = [ImageOps.fit(Image.fromarray(plane), (width, height)) for plane in np.moveaxis(colours, 2, 0)]
    return np.broadcast_to(np.stack([np.asarray(plane) for plane in planes]), shape)


def prepare(picture: Picture, preparation: Preparation, shape: Sequence[int]) -> np.ndarray:
    colours = picture.colours
    if picture.deep:
        colours = np.minimum(colours >> (preparation.bit_depth - 8), 255).astype(np.uint8)
    if picture.alpha is not None and preparation.background is not None:
        opacity = picture.alpha[:, :, None] / np.float32(255)
        colours = np.rint(opacity * colours + (1 - opacity) * preparation.background).astype(np.uint8)
    return fitted(colours, shape)
