"""Images split into training, validation and test sets."""

import math
import zlib

import numpy as np

from qbet_cli.errors import QbetError
from qbet_cli.tasks.dataset import Dataset, hold_out
from qbet_cli.tasks.images import Options
from qbet_cli.tasks.images.cifar import CLASSES, Labelled, read_cifar
from qbet_cli.tasks.images.folder import read_folder


def _digits(path: str | None) -> Labelled:
    from sklearn.datasets import load_digits

    if path:
        raise QbetError(
            "task=digits uses bundled images and takes no data=. Did you mean task=cifar10 or image_folder?"
        )
    digits = load_digits()
    return digits.images[:, None].astype(np.uint8), digits.target


def _ordered(images: np.ndarray, labels: np.ndarray) -> Labelled:
    """By content, so that file names and the order of records change no split."""
    order = np.lexsort((labels, np.array([zlib.crc32(image.tobytes()) for image in images])))
    return images[order], labels[order].astype(np.int64)


def _split(whole: Labelled, share: float) -> list[Labelled]:
    return [(whole[0][rows], whole[1][rows]) for rows in hold_out(len(whole[1]), share)]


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
    notes: list[str] = []
    if options.source == "folder":
        sets, classes, notes = read_folder(path, options.image_size)
    elif options.source == "cifar10":
        sets, classes = list(read_cifar(path)), CLASSES
    else:
        sets, classes = [_digits(path)], list("0123456789")
    sets = [_ordered(*each) for each in sets]
    rest, test = sets if len(sets) == 2 else _split(sets[0], options.test_share)
    splits = dict(zip(("train", "val", "test"), (*_split(rest, options.validation_share), test), strict=True))
    if not len(splits["train"][1]):
        raise QbetError(f"{path} has too few images to hold out validation and test sets. Add more.")
    shape = list(test[0].shape[1:])
    if shape[1] % math.isqrt(options.patches):
        raise QbetError(f"patches={options.patches} do not tile a {shape[1]} x {shape[2]} image. Change patches.")
    arrays = {
        f"{name}_{part}": array
        for name, pair in splits.items()
        for part, array in zip(("images", "labels"), pair, strict=True)
    }
    sizes = [len(labels) for _, labels in splits.values()]
    summary = f"{sizes[0]:,} training, {sizes[1]:,} validation and {sizes[2]:,} test images of {len(classes)} classes."
    return Dataset(arrays, {"classes": classes, "shape": shape} | _moments(splits["train"][0]), [summary, *notes])
