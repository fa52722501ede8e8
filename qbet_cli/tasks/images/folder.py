"""A user's own image files, in a folder or a zip: a folder for each class."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from qbet_cli.errors import QbetError
from qbet_cli.tasks.dataset import check_size
from qbet_cli.tasks.images import Options
from qbet_cli.tasks.images.files import File, files_in, is_zip
from qbet_cli.tasks.images.layout import LAYOUT, layout_of
from qbet_cli.tasks.images.pictures import UnreadableError, read_picture
from qbet_cli.tasks.images.preparation import BACKGROUNDS, Preparation, Survey, preparation_for, prepare, survey
from qbet_cli.tasks.images.records import Images, Reading, noted, some
from qbet_cli.tasks.images.splits import TITLES, three_splits


@dataclass
class _Reader:
    """Reads files with the default preparation, and remembers what each asks of it."""

    shape: tuple[int, int, int]
    surveys: dict[str, Survey] = field(default_factory=dict)
    unreadable: dict[str, list[str]] = field(default_factory=dict)  # by cause

    def readable(self, classes: dict[str, list[File]]) -> dict[str, dict[str, np.ndarray]]:
        """The pixels by class and file name. A class without a readable image is absent."""
        found: dict[str, dict[str, np.ndarray]] = {}
        for name, files in classes.items():
            for file in files:
                try:
                    picture = read_picture(file)
                except UnreadableError as error:
                    self.unreadable.setdefault(str(error), []).append(file.name)
                    continue
                self.surveys[file.name] = survey(picture)
                found.setdefault(name, {})[file.name] = prepare(picture, Preparation(), self.shape)
        return found

    def images(self, found: dict[str, dict[str, np.ndarray]], classes: list[str]) -> Images:
        numbers = {name: number for number, name in enumerate(classes)}
        names = [name for own in found.values() for name in own]
        pixels = np.stack([image for own in found.values() for image in own.values()])
        labels = np.repeat([numbers[name] for name in found], [len(own) for own in found.values()])
        details = np.array([self.surveys[name].detail for name in names])
        return Images(pixels, labels.astype(np.int64), np.array(names, object), details)

    def notes(self) -> list[str]:
        return [
            f"  Left out, not readable images ({len(names):,}): {some(names)} ({cause})"
            for cause, names in self.unreadable.items()
        ]


def _check(source: Path, split: str, found: list[str], classes: list[str], reader: _Reader) -> None:
    """`found` are the classes with a readable image in this split, and `classes` those of the training set."""
    if not found:
        problem = f"{source} has no readable {TITLES[split]} images."
    elif len(classes) < 2:
        problem = f"{source} has readable training images of only one class, {classes[0]}. It needs at least 2."
    elif unseen := sorted(set(found) - set(classes)):
        problem = f"The {TITLES[split]} set has classes that training lacks: {some(unseen)}. Make their names agree."
    else:
        return
    raise QbetError("\n".join([problem, *reader.notes()]))


def _preparation_notes(preparation: Preparation, surveys: dict[str, Survey]) -> list[str]:
    notes, top = [], 2**preparation.bit_depth - 1
    if preparation.bit_depth < 16:
        notes.append(f"  The 16-bit training images use {preparation.bit_depth} bits, so {top:,} is taken as white.")
    notes += noted(f"Clipped at {top:,}", [name for name, each in surveys.items() if each.peak > top])
    dim = [name for name, each in surveys.items() if 0 < each.peak <= top // 16]
    notes += noted("16-bit images that keep at most 16 levels", dim)
    transparent = [name for name, each in surveys.items() if each.contrasts]
    if preparation.background is None:
        return notes + noted("Transparency dropped, as the training images show without it", transparent)
    return notes + noted(f"Transparent, put on {BACKGROUNDS[preparation.background]}", transparent)


def _read(source: Path, files: list[File], options: Options) -> Reading:
    layout, size = layout_of(source, files), options.image_size
    count = sum(len(own) for split in layout.splits.values() for own in split.values())
    check_size(f"{source}, at image_size={size},", count * 3 * size**2)
    reader, given = _Reader((3, size, size)), {}
    classes: list[str] = []
    for split, listed in layout.splits.items():
        found = reader.readable(listed)
        if split == "train":
            classes = list(found)
        _check(source, split, list(found), classes, reader)
        given[split] = reader.images(found, classes)
    splits = three_splits(given, options, str(source))

    # Only now is it known which images are for training, and so how all of them are to be prepared.
    preparation = preparation_for([reader.surveys[name] for name in splits["train"].names])
    if preparation != Preparation():
        by_name = {file.name: file for file in files}
        for images in splits.values():
            for row, name in enumerate(images.names):
                if reader.surveys[name] != Survey():
                    images.pixels[row] = prepare(read_picture(by_name[name]), preparation, reader.shape)
    empty = sorted(set(layout.splits["train"]) - set(classes))
    notes = layout.notes + reader.notes() + noted("Folders without a readable image, which are no class", empty)
    return Reading(splits, classes, preparation.facts(), notes + _preparation_notes(preparation, reader.surveys))


def read_folder(source: Path, options: Options) -> Reading:
    if not source.is_dir() and not is_zip(source):
        raise QbetError(f"{source} is a file, and not a .zip or .npz. If it is an archive, unpack it. {LAYOUT}")
    with files_in(source) as files:
        return _read(source, files, options)
