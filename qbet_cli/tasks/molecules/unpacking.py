"""The contents of a molecule file, which may be compressed. Nothing is unpacked to disk."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from qbet_cli.config.limits import MAX_DATA_BYTES
from qbet_cli.errors import QbetError
from qbet_cli.tasks.dataset import check_size

_OPENERS: dict[str, Callable[[Path], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_ERRORS = (EOFError, OSError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


class Contents(NamedTuple):
    suffix: str  # of the file once unpacked, in lower case
    data: bytes


def _is_data(member: zipfile.ZipInfo) -> bool:
    path = PurePosixPath(member.filename.lower())
    return not (member.is_dir() or "__macosx" in path.parts or path.name.startswith((".", "readme", "licen")))


def _from_zip(path: Path) -> Contents:
    with zipfile.ZipFile(path) as archive:
        members = list(filter(_is_data, archive.infolist()))
        if len(members) != 1:
            names = ", ".join(member.filename for member in members[:8])
            raise QbetError(f"{path} holds {len(members)} data files, not one ({names}). Unpack it, and pass one.")
        (member,) = members
        check_size(path, member.file_size)
        with archive.open(member) as packed:
            return Contents(PurePosixPath(member.filename).suffix.lower(), packed.read(member.file_size))


def _from_stream(path: Path) -> Contents:
    with _OPENERS[path.suffix.lower()](path) as packed:
        check_size(path, packed.seek(MAX_DATA_BYTES + 1))  # Measures it without holding it.
        packed.seek(0)
        return Contents(Path(path.stem).suffix.lower(), packed.read())


def unpack(path: Path) -> Contents:
    suffix = path.suffix.lower()
    if path.name.lower().endswith((".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz", ".7z", ".rar", ".zst")):
        raise QbetError(f"{path} is an archive that QBET does not open. Unpack it, and pass the file of molecules.")
    if suffix != ".zip" and suffix not in _OPENERS:
        return Contents(suffix, path.read_bytes())
    try:
        return _from_zip(path) if suffix == ".zip" else _from_stream(path)
    except _ERRORS as error:
        raise QbetError(f"{path} is truncated, or is not a plain {suffix} file ({error}). Fetch it again.") from error
