"""New images for a trained model, prepared as its training images were."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from qbet_cli.errors import QbetError
from qbet_cli.tasks.dataset import existing
from qbet_cli.tasks.images import arrays
from qbet_cli.tasks.images.files import File, files_in, is_zip, on_disk
from qbet_cli.tasks.images.pictures import Picture, UnreadableError, read_picture
from qbet_cli.tasks.images.preparation import Preparation, prepare, survey
from qbet_cli.tasks.images.records import noted, some
from qbet_cli.tasks.images.scale import check_not_too_large, factor_for
from qbet_cli.tasks.images.splits import is_blank

BATCH = 256
_IMAGE_SUFFIX = re.compile(r"\.(png|jpe?g|jfif|bmp|gif|tiff?|webp|p[bgpn]m|hei[cf]|avif|jp2|jxl|svg|eps|dcm)", re.I)


@dataclass(frozen=True)
class ImageBatch:
    names: list[str]  # each file's path within the folder or zip, or each row's number, counted from 0
    pixels: np.ndarray  # uint8, (count, *facts["shape"])
    notes: list[str] = field(default_factory=list)  # what the user should know, such as images that came out blank


def _batch(names: list[str], pixels: np.ndarray, notes: list[str]) -> ImageBatch:
    blank = [name for name, flag in zip(names, is_blank(pixels), strict=True) if flag]
    return ImageBatch(names, pixels, notes + noted("Blank once prepared, of one colour all over", blank))


def _natural(file: File) -> tuple[list[list[str | int]], str]:
    """Sorts 2.png before 10.png."""
    parts = [re.split(r"(\d+)", part.casefold()) for part in file.path.parts]
    return [[int(piece) if piece.isdecimal() else piece for piece in part] for part in parts], file.name


def _is_image(file: File) -> bool:
    if _IMAGE_SUFFIX.fullmatch(file.path.suffix):
        return True
    try:
        read_picture(file)
    except UnreadableError:
        return False
    return True


def _remarks(file: File, picture: Picture, preparation: Preparation) -> list[str]:
    """What this model's preparation loses of a picture."""
    found, top, remarks = survey(picture), 2**preparation.bit_depth - 1, []
    if found.peak > top and (picture.colours > top).mean() > 0.5:
        raise QbetError(
            f"{file.name} has values up to {found.peak:,}, but the model was trained on {preparation.bit_depth}-bit "
            f"images. Scale it to 0 to {top:,}."
        )
    if found.peak > top:
        remarks.append(f"Clipped at {top:,}")
    if 0 < found.peak <= top // 16:
        remarks.append(f"Dim, since this model takes {top:,} as white")
    if found.needs_background and preparation.background is None:
        remarks.append("Drawing lost, since this model drops transparency; save it on a background")
    return remarks


def _file_batch(files: list[File], facts: dict[str, Any], notes: list[str]) -> ImageBatch:
    preparation, pixels = Preparation.of(facts), np.empty((len(files), *facts["shape"]), np.uint8)
    remarks: dict[str, list[str]] = {}
    for row, file in enumerate(files):
        try:
            picture = read_picture(file)
        except UnreadableError as error:
            raise QbetError(f"Cannot read {file.name} ({error}). Mend it, or move it out.") from error
        for remark in _remarks(file, picture, preparation):
            remarks.setdefault(remark, []).append(file.name)
        pixels[row] = prepare(picture, preparation, facts["shape"])
    notes = notes + [note for remark, names in remarks.items() for note in noted(remark, names)]
    return _batch([file.name for file in files], pixels, notes)


def _from_files(source: Path, files: list[File], facts: dict[str, Any]) -> Iterator[ImageBatch]:
    channels = facts["shape"][0]
    if channels not in (1, 3):
        raise QbetError(f"The model was trained on arrays of {channels} channels. Pass an .npz or .npy of such arrays.")
    images = sorted(filter(_is_image, files), key=_natural)
    others = sorted({file.name for file in files} - {file.name for file in images})
    if not images:
        found = f" (it has {some(others)})" if others else ""
        raise QbetError(f"{source} has no images{found}. Pass an image file, a folder, a zip, an .npz or an .npy.")
    for start in range(0, len(images), BATCH):
        notes = noted("Left out, not images", others) if start == 0 else []
        batch = _file_batch(images[start : start + BATCH], facts, notes)
        if channels == 1:  # Only arrays give such a model, so its scale may not be that of image files.
            check_not_too_large(batch.pixels, facts, str(source))
        yield batch


def _from_arrays(source: Path, facts: dict[str, Any]) -> Iterator[ImageBatch]:
    key = arrays.unlabelled_key(source) if source.suffix.lower() == ".npz" else None
    what, shape = (f"{key} in {source}" if key else str(source)), facts["shape"]
    images = arrays.channels_last(arrays.as_batch(arrays.read_array(source, key), shape, what), what)
    channels = images.shape[3]
    if channels != shape[0] and not {channels, shape[0]} <= {1, 3}:
        raise QbetError(f"{what} has {channels} channels, and the model takes {shape[0]}. Make them agree.")
    factor = factor_for(arrays.span_of(images, what), facts, what)
    for start in range(0, len(images), BATCH):
        pixels = arrays.to_pixels(images[start : start + BATCH], factor, shape)
        check_not_too_large(pixels, facts, what)
        yield _batch([str(start + row) for row in range(len(pixels))], pixels, [])


def read_unlabelled(path: str, facts: dict[str, Any]) -> Iterator[ImageBatch]:
    """The images of a file, a folder, a zip, an .npz or an .npy, for the model with these facts.

    Files come in natural order, and arrays in theirs. An image that cannot be read raises QbetError when its batch
    is reached, so no row is ever missing. Files that are not images by name or content are named in the notes.
    """
    source = existing(path)
    if source.is_dir() or is_zip(source):
        with files_in(source) as files:
            yield from _from_files(source, files, facts)
    elif source.suffix.lower() in (".npz", ".npy"):
        yield from _from_arrays(source, facts)
    else:
        yield from _from_files(source, [on_disk(source, PurePosixPath(source.name))], facts)
