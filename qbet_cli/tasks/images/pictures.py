"""One image file, decoded with nothing lost: upright, at its full depth, and with its transparency."""

import struct
import sys
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from qbet_cli.errors import QbetError
from qbet_cli.tasks.images.files import File

_FORMATS = ["PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM"]  # Not EPS, which Pillow hands to Ghostscript.
_OTHER_BYTE_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}


class UnreadableError(QbetError):
    """A file that gives no picture. The message is the cause alone."""


@dataclass(frozen=True)
class Picture:
    colours: np.ndarray  # (height, width, 1 or 3), uint8 or uint16
    alpha: np.ndarray | None = None  # (height, width), uint8, if some pixels are more transparent than others

    @property
    def deep(self) -> bool:
        return self.colours.dtype == np.uint16


def _low_bytes(stream: BinaryIO) -> np.ndarray | None:
    """Pillow keeps only the high byte of 16-bit colour. Decoding it in the other byte order gives the low one."""
    with Image.open(stream, formats=_FORMATS) as image:
        tiles = []
        for tile in image.tile:
            mode, *rest = tile.args if isinstance(tile.args, tuple) else (tile.args,)
            if not isinstance(mode, str) or mode[:-1] not in ("RGB;16", "RGBA;16"):
                return None
            swapped = mode[:-1] + _OTHER_BYTE_ORDER[mode[-1]]
            tiles.append(tile._replace(args=(swapped, *rest) if rest else swapped))
        if not tiles:
            return None
        image.tile = tiles
        return np.asarray(ImageOps.exif_transpose(image).convert("RGB"))


def _decode(stream: BinaryIO) -> Picture:
    with Image.open(stream, formats=_FORMATS) as opened:
        kind, image = opened.format, ImageOps.exif_transpose(opened)
    if image.mode.startswith("I;16") or (image.mode == "I" and kind in ("PPM", "PNG")):
        return Picture(np.asarray(image).astype(np.uint16)[:, :, None])
    if image.mode in ("I", "F"):
        raise UnreadableError("32-bit or signed pixels, which have no fixed range; save them with 8 or 16 bits")
    alpha = None
    if image.has_transparency_data:
        image = image.convert("RGBA")
        alpha = np.asarray(image.getchannel("A"))
        if alpha.min() == alpha.max():
            alpha = None
    colours = np.asarray(image.convert("RGB"))
    low = _low_bytes(stream) if kind in ("PNG", "TIFF") and image.mode in ("RGB", "RGBA") else None
    if low is not None:
        colours = colours.astype(np.uint16) * 256 + low
    return Picture(colours, alpha)


def read_picture(file: File) -> Picture:
    try:
        with file.open() as stream:
            return _decode(stream)
    except QbetError:
        raise
    except UnidentifiedImageError as error:
        raise UnreadableError("not PNG, JPEG, BMP, GIF, TIFF, WebP or PPM") from error
    except Image.DecompressionBombError as error:
        raise UnreadableError("too many pixels; shrink them") from error
    except (FileNotFoundError, PermissionError) as error:
        raise UnreadableError("a broken link, or no permission to read") from error
    except (OSError, ValueError, SyntaxError, EOFError, struct.error) as error:
        raise UnreadableError("damaged or truncated") from error
