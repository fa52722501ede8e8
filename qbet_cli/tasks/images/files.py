"""The files of a folder or a zip, under one interface. Nothing is unpacked to disk."""

import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from qbet_cli.errors import QbetError
from qbet_cli.tasks.dataset import check_size

ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError)


@dataclass(frozen=True)
class File:
    path: PurePosixPath  # from the top of the folder or the zip
    open: Callable[[], BinaryIO]

    @property
    def name(self) -> str:
        return str(self.path)


def on_disk(path: Path, name: PurePosixPath) -> File:
    return File(name, lambda: path.open("rb"))


def _hidden(name: str) -> bool:
    return name.startswith((".", "__MACOSX")) and name != ".."


def _walk(folder: Path, name: PurePosixPath, above: frozenset[Path]) -> Iterator[File]:
    """Follows links, except one that leads back to a folder `above`."""
    real = folder.resolve()
    if real in above:
        return
    try:
        entries = sorted(each for each in folder.iterdir() if not _hidden(each.name))
    except OSError as error:
        raise QbetError(f"Cannot list {folder} ({error.strerror}). Allow reading it, or move it out.") from error
    for entry in entries:
        if entry.is_dir():
            yield from _walk(entry, name / entry.name, above | {real})
        elif entry.is_file() or not entry.exists():  # A broken link is reported when it is read.
            yield on_disk(entry, name / entry.name)


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> BinaryIO:
    try:
        with archive.open(member) as packed:
            return io.BytesIO(packed.read(member.file_size))
    except ZIP_ERRORS as error:
        raise QbetError(
            f"Cannot unpack {member.filename} from {archive.filename}: the zip is damaged, or has a password or a "
            "rare compression. Fetch it again, or unpack it and pass the folder."
        ) from error


def _members(archive: zipfile.ZipFile) -> list[File]:
    check_size(archive.filename, sum(member.file_size for member in archive.infolist()))
    files = []
    for member in archive.infolist():
        name = member.filename.replace("\\", "/")  # Some Windows tools write backslashes.
        path = PurePosixPath(name.lstrip("/"))
        if path.parts and not name.endswith("/") and not any(_hidden(part) for part in path.parts):
            files.append(File(path, partial(_unpacked, archive, member)))
    return sorted(files, key=lambda file: file.path)


def is_zip(source: Path) -> bool:
    return source.is_file() and source.suffix.lower() == ".zip"


@contextmanager
def files_in(source: Path) -> Iterator[list[File]]:
    """Every file of a folder or a zip that is not hidden, sorted by path."""
    if not is_zip(source):
        yield list(_walk(source, PurePosixPath(), frozenset()))
        return
    try:
        archive = zipfile.ZipFile(source)
    except ZIP_ERRORS as error:
        raise QbetError(f"{source} is truncated, or is not a zip ({error}). Fetch it again.") from error
    with archive:
        yield _members(archive)
