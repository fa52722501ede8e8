"""A user's own labelled images in an .npz, with MedMNIST's keys, with Keras's, or unsplit."""

import math
from pathlib import Path

import numpy as np

from qbet_cli.errors import QbetError
from qbet_cli.tasks.dataset import check_size
from qbet_cli.tasks.images import Options, arrays
from qbet_cli.tasks.images.records import Reading, noted, numbered, some
from qbet_cli.tasks.images.splits import source_note, three_splits

_KEYS = "Save train_images, train_labels, test_images and test_labels; or x_train, y_train and so on; or x and y."
_FEWEST_LEVELS = 16  # Fractions on a smaller scale than this would lose most of themselves to rounding.


def _keys(source: Path, keys: list[str]) -> dict[str, tuple[str, str]]:
    """The keys of each split's images and labels. Unsplit images count as `train`."""
    images, labels = (
        arrays.by_split(source, keys, arrays.IMAGE_WORDS),
        arrays.by_split(source, keys, arrays.LABEL_WORDS),
    )
    train = "train" if "train" in images else None
    if train not in images:
        raise QbetError(f"{source} has no training images among its arrays ({some(keys)}). {_KEYS}")
    found = {}
    for split, stored in (("train", train), ("val", "val"), ("test", "test")):
        if stored in images and stored not in labels:
            raise QbetError(f"{source} has {images[stored]} but no labels for them ({some(keys)}). {_KEYS}")
        if stored in images:
            found[split] = (images[stored], labels[stored])
    return found


def _labels(labels: np.ndarray, count: int, what: str) -> np.ndarray:
    """One whole number or one text for each image."""
    if labels.ndim not in (1, 2) or len(labels) != count or labels.dtype.kind not in "buifSU":
        raise QbetError(f"{what} is {labels.dtype} of shape {labels.shape}. Give each of the {count:,} images a class.")
    if labels.ndim == 2 and labels.shape[1] != 1:
        if labels.dtype.kind in "SU" or not np.isin(labels, (0, 1)).all() or (labels.sum(1) != 1).any():
            raise QbetError(
                f"{what} has {labels.shape[1]} columns that are not one-hot, as in a multi-label set. "
                "Each image needs exactly one class: keep one column."
            )
        return labels.argmax(1)
    labels = labels.ravel()
    if labels.dtype.kind == "S":
        return np.char.decode(labels, "utf-8", "replace")
    if labels.dtype.kind == "U":
        return labels
    if not np.isfinite(labels).all() or (labels != np.rint(labels)).any():
        raise QbetError(f"{what} has fractions or NaN, which are no classes. Use whole numbers or text.")
    return labels.astype(np.int64)


def _factor(images: dict[str, np.ndarray], source: Path) -> int:
    """What turns the values into 0 to 255. `images` is by key, the training images first."""
    spans = {key: arrays.span_of(array, f"{key} in {source}") for key, array in images.items()}
    train_key, train = next(iter(spans.items()))
    if not train.unit and not train.whole and train.high < _FEWEST_LEVELS:
        raise QbetError(f"{train_key} in {source} has values from {train}. Scale them to 0 to 1, or to 0 to 255.")
    for key, span in spans.items():
        agrees = span.unit if train.unit else (not span.unit or train.high <= 1)
        if span.high > 0 and not agrees:
            raise QbetError(
                f"In {source}, {train_key} has values from {train} and {key} from {span}. Put them on one scale."
            )
    return 255 if train.unit else 1


def _shape(images: dict[str, np.ndarray], source: Path, options: Options) -> tuple[int, int, int]:
    """The arrays' own shape if the model can take it, and else that of a folder's images."""
    if len({array.shape[1:] for array in images.values()}) > 1:
        listed = [f"{key} {' x '.join(map(str, array.shape[1:]))}" for key, array in images.items()]
        raise QbetError(f"The images of {source} differ in shape: {some(listed)}. Make them agree.")
    height, width, channels = next(iter(images.values())).shape[1:]
    side, size = math.isqrt(options.patches), options.image_size
    if height % side == 0 and width % side == 0 and max(height, width) <= size:
        return channels, height, width
    return (3 if channels == 1 else channels), size, size


def read_npz(source: Path, options: Options) -> Reading:
    if source.suffix.lower() == ".npy":
        raise QbetError(f"{source} is one array, without labels. Use numpy.savez. {_KEYS}")
    stored = arrays.keys_in(source)
    keys = _keys(source, stored)
    images, labels = {}, {}
    for split, (image_key, label_key) in keys.items():
        images[image_key] = arrays.channels_last(arrays.read_array(source, image_key), f"{image_key} in {source}")
        labels[split] = _labels(
            arrays.read_array(source, label_key), len(images[image_key]), f"{label_key} in {source}"
        )
    classes = [str(label) for label in np.unique(labels["train"])]
    if len(classes) < 2:
        raise QbetError(f"{keys['train'][1]} in {source} has only one class, {classes[0]}. It needs at least 2.")
    factor, shape = _factor(images, source), _shape(images, source, options)
    check_size(f"{source}, at image_size={options.image_size},", sum(map(len, images.values())) * math.prod(shape))

    numbers, given = {name: number for number, name in enumerate(classes)}, {}
    for split, (image_key, label_key) in keys.items():
        names = labels[split].astype(str).tolist()
        if unseen := sorted(set(names) - set(classes)):
            raise QbetError(
                f"{label_key} in {source} has classes that training lacks: {some(unseen)}. Make them agree."
            )
        pixels = arrays.to_pixels(images[image_key], factor, shape)
        given[split] = numbered(pixels, np.array([numbers[name] for name in names]), image_key)

    notes = [source_note({split: image_key for split, (image_key, _) in keys.items()})]
    used = {key for pair in keys.values() for key in pair}
    notes += noted("Arrays not used", [key for key in stored if key not in used])
    height, width = images[keys["train"][0]].shape[1:3]
    if (height, width) != shape[1:]:
        notes.append(f"  Resized from {height} x {width} to {shape[1]} x {shape[2]}.")
    facts = {}
    if factor != 1:
        facts["array_factor"] = factor
        notes.append(f"  Values from 0 to 1 were multiplied by {factor}.")
    return Reading(three_splits(given, options, str(source)), classes, facts, notes)
