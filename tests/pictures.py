"""Made-up images for the tests of the image readers."""

import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
from helpers import point
from PIL import Image

from qbet_cli.tasks.images import data

SPLITS = ("train", "val", "test")
OPTIONS = point("task=image_folder image_size=8").options


def load(path):
    return data.load(OPTIONS, str(path))


def noise(seed, top=255, shape=(8, 8)):
    """Different for each seed, and reaching both 0 and `top`."""
    pixels = np.random.default_rng(seed).integers(top + 1, size=shape)
    pixels[0, 0], pixels[0, 1] = 0, top
    return pixels.astype(np.uint8 if top <= 255 else np.uint16)


def drawing(seed, ink):
    """Ink of one colour, stored under the transparent pixels too."""
    return np.dstack([np.full((8, 8, 3), ink, np.uint8), np.where(noise(seed) > 127, 255, 0).astype(np.uint8)])


def save(path, pixels):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    if pixels.dtype != np.uint16 or pixels.ndim == 2:
        Image.fromarray(pixels).save(path)
        return
    # Pillow cannot write 16-bit colour.
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels)
    header = struct.pack(">IIBBBBB", pixels.shape[1], pixels.shape[0], 16, 2, 0, 0, 0)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"]
    framed = [struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks]
    Path(path).write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


def write_classes(root, make=noise, first=0, count=5, classes=("ant", "bee"), suffix="png"):
    for label, name in enumerate(classes):
        for i in range(count):
            save(Path(root, name, f"{i}.{suffix}"), make(first + count * label + i))
    return root


def write_zip(folder, path="set.zip", prefix=""):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in sorted(Path(folder).rglob("*"), reverse=True):
            archive.write(file, prefix + str(file.relative_to(folder)))
    return path


def contents(found, splits=SPLITS):
    """The images of some splits, in an order of their own."""
    return sorted(image.tobytes() for split in splits for image in found.arrays[f"{split}_images"])


def as_rgb(greys):
    return sorted(np.stack([grey] * 3).astype(np.uint8).tobytes() for grey in greys)


def notes(found):
    return "\n".join(found.notes)
