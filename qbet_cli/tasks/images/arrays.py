"""Images held as NumPy arrays: loading them without pickles, and making sense of their axes and their scale."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from qbet_cli.errors import QbetError
from qbet_cli.tasks.dataset import check_size
from qbet_cli.tasks.images.files import ZIP_ERRORS
from qbet_cli.tasks.images.names import split_of, words
from qbet_cli.tasks.images.preparation import fitted
from qbet_cli.tasks.images.records import some

IMAGE_WORDS = ("x", "images", "image", "imgs", "data")
LABEL_WORDS = ("y", "labels", "label", "targets", "target")
MOST_CHANNELS = 4
_ROUNDING = 1e-3  # by which floats may overshoot their range
_CHUNK = 256


def keys_in(source: Path) -> list[str]:
    try:
        with zipfile.ZipFile(source) as archive:
            members = archive.infolist()
    except ZIP_ERRORS as error:
        raise QbetError(f"{source} is truncated, or is not an .npz. Save it again with numpy.savez.") from error
    check_size(source, sum(member.file_size for member in members))
    return [member.filename.removesuffix(".npy") for member in members if member.filename.endswith(".npy")]


def by_split(source: Path, keys: list[str], kinds: Sequence[str]) -> dict[str | None, str]:
    """The keys such as x_train or test_images for these kinds of word. An unsplit one is under None."""
    found: dict[str | None, str] = {}
    for key in keys:
        rest = [word for word in words(key) if not split_of(word)]
        if len(rest) == 1 and rest[0] in kinds and found.setdefault(split_of(key), key) != key:
            raise QbetError(f"{source} has both {found[split_of(key)]} and {key}. Keep one of them.")
    return found


def unlabelled_key(source: Path) -> str:
    """Which array of an .npz to predict on: the test images, the unsplit ones, or the only ones."""
    keys = keys_in(source)
    found = by_split(source, keys, IMAGE_WORDS)
    for split in ("test", None):
        if split in found:
            return found[split]
    candidates = list(found.values()) or keys
    if len(candidates) != 1:
        raise QbetError(f"It is not clear which array of {source} to take ({some(keys)}). Save the images as x.")
    return candidates[0]


def read_array(source: Path, key: str | None = None) -> np.ndarray:
    """An array of an .npz, or without a key an .npy, which stays on disk until it is used."""
    try:
        if key is None:
            return np.lib.format.open_memmap(source, "r")
        with zipfile.ZipFile(source) as archive, archive.open(f"{key}.npy") as member:
            return np.lib.format.read_array(member, allow_pickle=False)
    except (*ZIP_ERRORS, ValueError, MemoryError) as error:
        what = f"{key} in {source}" if key else str(source)
        if "object" in str(error).lower():
            raise QbetError(
                f"{what} holds pickled Python objects, which are never loaded. Save images as one array of numbers, "
                "all of one size, and text labels with .astype(str)."
            ) from error
        raise QbetError(f"{what} is truncated, or is not a NumPy array. Save it again.") from error


def as_batch(array: np.ndarray, shape: Sequence[int], what: str) -> np.ndarray:
    """Gives a single image, or flat rows of grey pixels, the axes of a batch for a model of this shape."""
    channels, height, width = shape
    if channels == 1 and array.ndim in (1, 2) and array.shape[-1] == height * width:
        return array.reshape(-1, height, width)
    if channels > 1 and array.shape == (channels, height, width):
        raise QbetError(
            f"{what} has shape {array.shape}: one image in colour, or {channels} grey ones? "
            "Save array[None] for the first, or array[:, None] for the second."
        )
    one_in_colour = array.ndim == 3 and array.shape[2] <= MOST_CHANNELS < width
    if one_in_colour or array.shape == (height, width):
        return array[None]
    return array


def channels_last(array: np.ndarray, what: str) -> np.ndarray:
    """As (count, height, width, channels). Where either axis could hold the channels, the images are square."""
    shape, forms = array.shape, "(count, height, width), with 1 to 4 channels first or last if there are any"
    if array.dtype.kind not in "buif":
        raise QbetError(f"{what} holds {array.dtype}, not pixels. Save the images as numbers.")
    if array.ndim < 3 or not array.size:
        raise QbetError(f"{what} has shape {shape}, which holds no images. Reshape it to {forms}.")
    if array.ndim == 3:
        return array[..., None]
    if array.ndim > 4 or min(shape[1], shape[3]) > MOST_CHANNELS:
        raise QbetError(f"{what} has shape {shape}: 3-D volumes, or too many channels. Pass 2-D images, as {forms}.")
    first = shape[3] > MOST_CHANNELS or (shape[1] <= MOST_CHANNELS and shape[1] != shape[2] == shape[3])
    return np.moveaxis(array, 1, 3) if first else array


@dataclass(frozen=True)
class Span:
    """The values of an array of images."""

    low: float
    high: float
    whole: bool  # they are whole numbers
    floating: bool  # they are stored as floats, or as booleans

    def __str__(self) -> str:
        return f"{self.low:.4g} to {self.high:.4g}"

    @property
    def unit(self) -> bool:
        """Whether white is 1."""
        return self.floating and 0 < self.high <= 1 + _ROUNDING


def span_of(images: np.ndarray, what: str) -> Span:
    """Refuses values that no pixel has."""
    low, high, whole = float(images.min()), float(images.max()), True
    if images.dtype.kind == "f":
        chunks = (images[start : start + _CHUNK] for start in range(0, len(images), _CHUNK))
        whole = all((chunk == np.rint(chunk)).all() for chunk in chunks)
    span = Span(low, high, whole, images.dtype.kind in "bf")
    if not np.isfinite([low, high]).all():
        raise QbetError(f"{what} has NaN or infinite pixels. Replace them, or remove those images.")
    if low < -_ROUNDING:
        raise QbetError(f"{what} has values from {span}, as if standardised. Pass the raw pixels: QBET standardises.")
    if high > 255 + _ROUNDING:
        raise QbetError(f"{what} has values from {span}, and pixels end at 255. Scale them to 0 to 255.")
    return span


def to_pixels(images: np.ndarray, factor: int, shape: Sequence[int]) -> np.ndarray:
    """Channels-last images times `factor`, as uint8 (count, *shape)."""
    pixels = np.empty((len(images), *shape), np.uint8)
    for start in range(0, len(images), _CHUNK):
        chunk = images[start : start + _CHUNK]
        if chunk.dtype != np.uint8:
            chunk = np.rint(chunk.astype(np.float64) * factor).clip(0, 255).astype(np.uint8)
        as_they_are = np.moveaxis(chunk, 3, 1)
        if as_they_are.shape[1:] == tuple(shape):
            pixels[start : start + _CHUNK] = as_they_are
        else:
            pixels[start : start + _CHUNK] = [fitted(image, shape) for image in chunk]
    return pixels
