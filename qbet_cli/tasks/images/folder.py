"""A user's own images: a folder for each class."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from qbet_cli.errors import QbetError
from qbet_cli.tasks.dataset import check_size, existing
from qbet_cli.tasks.images.cifar import Labelled

_FORMATS = ["PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM"]  # Not EPS, which Pillow hands to Ghostscript.
_LAYOUT = "data= takes a folder with a folder of images for each class, or with train/ and test/ that each have them."


def _visible(path: Path) -> bool:
    return not any(part.startswith((".", "__MACOSX")) for part in path.parts)


def _subfolders(folder: Path) -> dict[str, Path]:
    return {each.name: each for each in sorted(folder.glob("*/")) if _visible(Path(each.name))}


def _pixels(path: Path, size: int) -> np.ndarray:
    with Image.open(path, formats=_FORMATS) as opened:
        image = ImageOps.exif_transpose(opened)
        if image.mode.startswith("I;16"):  # `convert` would clip these, not scale them.
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        if image.mode in ("I", "F"):
            raise ValueError("32-bit pixels have no fixed range")
        return np.moveaxis(np.asarray(ImageOps.fit(image.convert("RGB"), (size, size))), 2, 0)


def _classes(folder: Path, size: int, skipped: list[str]) -> dict[str, list[np.ndarray]]:
    files = {
        name: [each for each in sorted(inner.rglob("*")) if each.is_file() and _visible(each.relative_to(inner))]
        for name, inner in _subfolders(folder).items()
    }
    check_size(f"{folder}, at image_size={size},", sum(map(len, files.values())) * 3 * size**2)
    images: dict[str, list[np.ndarray]] = {}
    for name, paths in files.items():
        for path in paths:
            try:
                pixels = _pixels(path, size)
            except (OSError, ValueError, Image.DecompressionBombError):
                skipped.append(str(path.relative_to(folder)))
            else:
                images.setdefault(name, []).append(pixels)
    return images


def read_folder(path: str | None, size: int) -> tuple[list[Labelled], list[str], list[str]]:
    """The images, as one set or as a training and a test set; the classes; and notes for the user."""
    if not path:
        raise QbetError(f"This task needs data=FOLDER. {_LAYOUT}")
    root = existing(path)
    inside = {name.lower(): folder for name, folder in _subfolders(root).items()}
    split = "train" in inside and "test" in inside
    if not split and "train" in inside and _subfolders(inside["train"]):
        raise QbetError(f"{root} has train/ but no test/. Pass its train/ folder, or name the held-out one test/.")
    skipped: list[str] = []
    sets = [_classes(folder, size, skipped) for folder in ([inside["train"], inside["test"]] if split else [root])]
    classes = list(sets[0])
    if len(classes) < 2 or not sets[-1]:
        raise QbetError(f"{root} has images of fewer than 2 classes. {_LAYOUT}")
    if unseen := [name for name in sets[-1] if name not in classes]:
        raise QbetError(f"test/ has classes that train/ lacks: {', '.join(unseen)}. Make their names agree.")
    notes = [f"  Left out, not readable images ({len(skipped):,}): {', '.join(skipped[:8])}"] if skipped else []
    if split and (unused := [inside[name].name for name in inside if name not in ("train", "test")]):
        notes.append(f"  Not used, since validation is held out of train/: {', '.join(unused)}")
    labelled = [
        (
            np.stack([image for images in each.values() for image in images]),
            np.repeat([classes.index(name) for name in each], [len(images) for images in each.values()]),
        )
        for each in sets
    ]
    return labelled, classes, notes
