"""The files of one result."""

import time
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from pydantic import ValidationError

from qbet_cli.config.edition import versions
from qbet_cli.errors import DamagedError
from qbet_cli.store.files import Arrays, damaged, read_arrays, read_record, write_arrays, write_record
from qbet_cli.store.records import Failure, Record

Damage = dict[Path, str]  # each damaged file that a command has met, with a sentence about it


def read_typed[R: Record](path: Path, kind: type[R]) -> R:
    try:
        return kind.model_validate(read_record(path))
    except ValidationError as error:
        fault = error.errors()[0]
        raise damaged(path, f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}") from error


def write_typed(path: Path, record: Record) -> None:
    stamps = {"written": time.time(), "versions": versions()}
    write_record(path, record.model_dump(mode="json", exclude_none=True) | stamps)


class Folder:
    """A damaged file counts as missing, and is added to `damage`."""

    def __init__(self, path: Path, damage: Damage) -> None:
        self.path, self.damage = path, damage

    def _read[T](self, reader: Callable[[Path], T], name: str) -> T | None:
        try:
            return reader(self.path / name)
        except FileNotFoundError:
            return None
        except DamagedError as error:
            self.damage[self.path / name] = str(error)
            return None

    def record[R: Record](self, name: str, kind: type[R]) -> R | None:
        return self._read(lambda path: read_typed(path, kind), f"{name}.json")

    def records[R: Record](self, kind: type[R], pattern: str = "*") -> list[R]:
        found = (self.record(path.stem, kind) for path in sorted(self.path.glob(f"{pattern}.json")))
        return [record for record in found if record]

    def arrays(self, name: str) -> Arrays | None:
        return self._read(read_arrays, f"{name}.npz")

    def needed_arrays(self, name: str) -> Arrays:
        arrays = self.arrays(name)
        if arrays is None:
            path = self.path / f"{name}.npz"
            raise DamagedError(f"{self.damage.get(path, f'{path} is missing.')} Run the command that made it again.")
        return arrays

    def save(self, name: str, record: Record) -> None:
        write_typed(self.path / f"{name}.json", record)

    def save_arrays(self, name: str, arrays: Arrays) -> None:
        write_arrays(self.path / f"{name}.npz", arrays)

    def remove(self, pattern: str) -> None:
        for path in self.path.glob(pattern):
            path.unlink(missing_ok=True)

    def lock(self) -> FileLock:
        """The system frees it when its holder dies."""
        self.path.mkdir(parents=True, exist_ok=True)
        return FileLock(self.path / ".lock")

    def fail(self, cause: str) -> None:
        self.save("failure", Failure(cause=cause))

    def failure(self) -> str | None:
        record = self.record("failure", Failure)
        return record.cause if record else None
