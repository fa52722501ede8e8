"""Files that are written whole or not at all, and checked when read."""

import json
import os
import shutil
import uuid
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from qbet_cli.config.specs import digest
from qbet_cli.errors import DamagedError, QbetError

FORMAT = 2  # of records. Format 2 only adds fields, so a record of format 1 is read as it is.
ARRAY_FORMAT = 1
Arrays = dict[str, np.ndarray]


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write beside `path`, then rename."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        with scratch.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Fill a folder beside `path`, then swap it in. Whatever `path` held is gone only after that."""
    fresh, old = (path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp") for _ in range(2))
    fresh.mkdir(parents=True)
    try:
        yield fresh
        if path.exists():
            path.rename(old)
        fresh.rename(path)
    finally:
        if old.exists() and not path.exists():
            old.rename(path)
        shutil.rmtree(fresh, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def _check_format(path: Path, version: int, newest: int) -> None:
    if version > newest:
        raise QbetError(f"{path} has format {version}, and this qbet reads up to {newest}. Upgrade qbet.")


def damaged(path: Path, cause: object) -> DamagedError:
    return DamagedError(f"{path} is damaged ({cause}).")


def write_record(path: Path, record: Mapping[str, Any]) -> None:
    body = {**record, "format": FORMAT}
    write_text(path, json.dumps(body | {"checksum": digest(body)}, indent=1) + "\n")


def read_record(path: Path) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
        version = int(record["format"])
    except (ValueError, KeyError, TypeError) as error:
        raise damaged(path, "it is not a whole record") from error
    _check_format(path, version, FORMAT)
    if record.pop("checksum", None) != digest(record):
        raise damaged(path, "its checksum does not match")
    return record


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with replacing(path) as file:
        np.savez(file, format=ARRAY_FORMAT, **arrays)


def read_arrays(path: Path) -> Arrays:
    """Zip's checksums find damage, and no array may be a pickle."""
    with path.open("rb") as file:
        try:
            with np.load(file, allow_pickle=False) as stored:
                arrays = dict(stored)
            version = int(arrays.pop("format"))
        except (ValueError, KeyError, EOFError, OSError, TypeError, NotImplementedError, zipfile.BadZipFile) as error:
            raise damaged(path, error) from error
    _check_format(path, version, ARRAY_FORMAT)
    return arrays
