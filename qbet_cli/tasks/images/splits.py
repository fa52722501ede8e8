"""The training, validation and test sets: holding out those that the data lacks, and notes on what they hold."""

import hashlib
import zlib

import numpy as np

from qbet_cli.errors import QbetError
from qbet_cli.tasks.dataset import hold_out
from qbet_cli.tasks.images import Options
from qbet_cli.tasks.images.records import Images, noted

TITLES = {"train": "training", "val": "validation", "test": "test"}


def _ordered(images: Images) -> Images:
    """By content, so that file names and the order of records change no split."""
    checksums = np.array([zlib.crc32(image.tobytes()) for image in images.pixels])
    return images.take(np.lexsort((images.details, images.labels, checksums)))


def _checksums(pixels: np.ndarray) -> list[bytes]:
    return [hashlib.blake2b(image.tobytes(), digest_size=16).digest() for image in pixels]


def _groups(images: Images) -> np.ndarray:
    """A number for each image, counting from 0, which its copies share."""
    numbers: dict[tuple[bytes, int], int] = {}
    contents = zip(_checksums(images.pixels), images.details.tolist(), strict=True)
    return np.array([numbers.setdefault(content, len(numbers)) for content in contents])


def _held_out(images: Images, share: float, options: Options, path: str | None) -> tuple[Images, Images]:
    # The public sets are split by record, as their published results are.
    groups = _groups(images) if options.source == "folder" else np.arange(len(images))
    kept, held = hold_out(int(groups.max()) + 1, share)
    if not len(kept):
        cause = "too few images" if len(images) == 1 else "too few different images (they are copies, or all blank)"
        raise QbetError(f"{path} has {cause} to hold out validation and test sets. Add more.")
    is_held = np.isin(groups, held)
    return images.take(~is_held), images.take(is_held)


def three_splits(given: dict[str, Images], options: Options, path: str | None) -> dict[str, Images]:
    """`given` has `train`, and perhaps `val` and `test`. What it lacks is held out of `train`, copies together."""
    splits = {name: _ordered(images) for name, images in given.items()}
    for name, share in (("test", options.test_share), ("val", options.validation_share)):
        if name not in splits:
            splits["train"], splits[name] = _held_out(splits["train"], share, options, path)
    return {name: splits[name] for name in TITLES}


def source_note(sources: dict[str, str]) -> str:
    """`sources` names the folder or the array of each split that the data came with."""
    listed = [
        f"{title} from {sources[split]}" if split in sources else f"{title} held out of the training images"
        for split, title in TITLES.items()
    ]
    return f"  Splits: {', '.join(listed)}"


def class_notes(splits: dict[str, Images], classes: list[str]) -> list[str]:
    counts = np.array([np.bincount(images.labels, minlength=len(classes)) for images in splits.values()]).T
    train, val, test = counts.sum(0)
    listed = [f"{name} ({' + '.join(map(str, row))})" for name, row in zip(classes, counts, strict=True)]
    untrained = [name for name, row in zip(classes, counts, strict=True) if not row[0]]
    return [
        f"{train:,} training, {val:,} validation and {test:,} test images of {len(classes)} classes.",
        f"  Classes (training + validation + test): {', '.join(listed)}",
        *noted("Classes with no image left for training", untrained),
    ]


def is_blank(pixels: np.ndarray) -> np.ndarray:
    """For each image, whether it has one colour all over."""
    return (pixels.min((2, 3)) == pixels.max((2, 3))).all(1)


def blank_notes(splits: dict[str, Images]) -> list[str]:
    names = [name for images in splits.values() for name in images.names[is_blank(images.pixels)]]
    return noted("Blank once prepared, of one colour all over", sorted(names))


def copy_notes(splits: dict[str, Images]) -> list[str]:
    """Names each image whose prepared pixels an earlier one has."""
    first: dict[bytes, tuple[str, str, int]] = {}
    found: dict[str, list[str]] = {}
    for split, images in splits.items():
        for checksum, name, label in zip(_checksums(images.pixels), images.names, images.labels, strict=True):
            if checksum not in first:
                first[checksum] = (split, name, label)
                continue
            first_split, first_name, first_label = first[checksum]
            remarks = ["Copies within one split"]
            if split != first_split:
                remarks = [
                    f"Copies of {TITLES[first_split]} images in the {TITLES[split]} set, which flatter its score"
                ]
            if label != first_label:
                remarks.append("Copies with different classes")
            for remark in remarks:
                found.setdefault(remark, []).append(f"{name} = {first_name}")
    return [note for remark, pairs in found.items() for note in noted(remark, sorted(pairs))]
