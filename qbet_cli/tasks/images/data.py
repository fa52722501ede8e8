"""Images split into training, validation and test sets."""

import math

import numpy as np

from qbet_cli.errors import QbetError
from qbet_cli.tasks.dataset import Dataset, cache_folder, cached, existing
from qbet_cli.tasks.images import Options
from qbet_cli.tasks.images.cifar import CLASSES, read_cifar
from qbet_cli.tasks.images.folder import read_folder
from qbet_cli.tasks.images.layout import LAYOUT
from qbet_cli.tasks.images.npz import read_npz
from qbet_cli.tasks.images.records import Reading, numbered
from qbet_cli.tasks.images.splits import blank_notes, class_notes, copy_notes, three_splits


def _bundled_digits() -> Dataset:
    from sklearn.datasets import load_digits

    digits = load_digits()
    return Dataset({"images": digits.images[:, None].astype(np.uint8), "labels": digits.target}, {})


def _digits(options: Options, path: str | None) -> Reading:
    if path:
        raise QbetError(
            "task=digits uses bundled images and takes no data=. Did you mean task=cifar10 or image_folder?"
        )
    digits = cached(cache_folder() / "digits.npz", _bundled_digits).arrays  # Importing scikit-learn takes a second.
    given = {"train": numbered(digits["images"], digits["labels"], "digits")}
    return Reading(three_splits(given, options, path), list("0123456789"))


def _cifar(options: Options, path: str | None) -> Reading:
    train, test = read_cifar(path)
    given = {"train": numbered(*train, "train"), "test": numbered(*test, "test")}
    return Reading(three_splits(given, options, path), CLASSES)


def _own(options: Options, path: str | None) -> Reading:
    if not path:
        raise QbetError(f"This task needs data=FOLDER, data=FILE.zip or data=FILE.npz. {LAYOUT}")
    source = existing(path)
    if source.is_file() and source.suffix.lower() in (".npz", ".npy"):
        reading = read_npz(source, options)
    else:
        reading = read_folder(source, options)
    reading.notes.extend(blank_notes(reading.splits) + copy_notes(reading.splits))
    return reading


def _moments(images: np.ndarray) -> dict[str, list[float]]:
    levels, means, stds = np.arange(256), [], []
    for channel in range(images.shape[1]):
        counts = sum(
            np.bincount(images[i : i + 1024, channel].ravel(), minlength=256) for i in range(0, len(images), 1024)
        )
        means.append(round(float(np.average(levels, weights=counts)), 4))
        stds.append(round(math.sqrt(np.average((levels - means[-1]) ** 2, weights=counts)), 4) or 1.0)
    return {"mean": means, "std": stds}


def load(options: Options, path: str | None) -> Dataset:
    readers = {"digits": _digits, "cifar10": _cifar, "folder": _own}
    reading = readers[options.source](options, path)
    train = reading.splits["train"].pixels
    shape = list(train.shape[1:])
    if shape[1] % math.isqrt(options.patches):
        raise QbetError(f"patches={options.patches} do not tile a {shape[1]} x {shape[2]} image. Change patches.")
    arrays = {}
    for name, images in reading.splits.items():
        arrays[f"{name}_images"] = images.pixels
        arrays[f"{name}_labels"] = images.labels
    facts = {"classes": reading.classes, "shape": shape} | _moments(train) | reading.facts
    return Dataset(arrays, facts, class_notes(reading.splits, reading.classes) + reading.notes)
