"""A task's data in memory, and the download of public data."""

import hashlib
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import platformdirs

from qbet_cli.config.limits import MAX_DATA_BYTES
from qbet_cli.config.specs import digest
from qbet_cli.errors import DamagedError, QbetError
from qbet_cli.store.files import Arrays, read_arrays, write_arrays
from qbet_cli.store.records import Facts


@dataclass
class Dataset:
    arrays: Arrays
    facts: Facts
    notes: list[str] = field(default_factory=list)  # what the user should know, such as unused rows
    kept: Arrays = field(default_factory=dict)  # stored once beside the results
    places: np.ndarray | None = None  # where each test example stands in its file

    @cached_property
    def digest(self) -> str:
        """Of the contents, so the same data in another file form gives the same results."""
        contents = hashlib.sha256(digest(self.facts).encode())
        for name, array in sorted(self.arrays.items()):
            contents.update(f"{name}{array.shape}{array.dtype}".encode())
            contents.update(np.ascontiguousarray(array).data)
        return contents.hexdigest()[:16]


def hold_out(count: int, share: float) -> tuple[np.ndarray, np.ndarray]:
    """Indices to keep and to hold out: the same for every seed, with at least one held out."""
    order = np.random.RandomState(0).permutation(count)  # NumPy promises never to change this stream.
    held = max(1, round(count * share))
    return np.sort(order[held:]), np.sort(order[:held])


def sample_rows(count: int, most: int) -> np.ndarray:
    """Up to `most` indices, the same for every seed."""
    return np.sort(np.random.RandomState(1).permutation(count)[:most])


def check_size(what: object, size: int) -> None:
    if size > MAX_DATA_BYTES:
        raise QbetError(f"{what} holds more than the limit of {MAX_DATA_BYTES / 1024**3:g} GiB of data. Use a subset.")


def existing(path: str) -> Path:
    found = Path(path).expanduser()
    if not found.exists():
        raise QbetError(f"data={path} does not exist. Check the path.")
    return found


def cache_folder() -> Path:
    return Path(os.environ.get("QBET_CACHE_DIR") or platformdirs.user_cache_dir("qbet"))


def cached(path: Path, make: Callable[[], Dataset]) -> Dataset:
    """The data set stored at `path`, made first if it is missing or damaged."""
    with suppress(OSError, DamagedError):
        arrays = read_arrays(path)
        facts, notes, kept = json.loads(str(arrays.pop("about")))
        return Dataset(arrays, facts, notes, {name: arrays.pop(name) for name in kept})
    data = make()
    with suppress(OSError):  # A cache only saves time.
        about = json.dumps([data.facts, data.notes, list(data.kept)])
        write_arrays(path, data.arrays | data.kept | {"about": about})
    return data


def contents_digest(path: Path) -> str:
    check_size(path, path.stat().st_size)
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


_may_download = ContextVar("may_download", default=True)


@contextmanager
def without_downloads() -> Iterator[None]:
    """Inside, data that is not at hand is an error."""
    token = _may_download.set(False)
    try:
        yield
    finally:
        _may_download.reset(token)


def download(url: str, sha256: str) -> Path:
    """A cached file with this checksum, fetched if need be."""
    import pooch

    pooch.get_logger().setLevel("ERROR")
    name = f"{sha256[:8]}-{url.rpartition('/')[2]}"
    if not (cache_folder() / name).exists():
        if not _may_download.get():
            raise QbetError(f"{url} has not been downloaded.")
        print(f"Downloading {url}", file=sys.stderr)
    try:
        return Path(pooch.retrieve(url, sha256, name, cache_folder(), progressbar=sys.stderr.isatty()))
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if "hash" in str(error) else type(error).__name__
        raise QbetError(f"Cannot download {url} ({cause}). Fetch it another way and pass data=PATH.") from error
