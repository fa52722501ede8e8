"""The layout of an output folder, and the stored form of each kind of result."""

import os
import platform
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from filelock import FileLock

from qbet_cli.config.specs import Run, Screening
from qbet_cli.errors import DamagedError, QbetError
from qbet_cli.store.files import Arrays, read_arrays, read_record, write_arrays, write_record

Record = dict[str, Any]
T = TypeVar("T")

SAVE_SECONDS = float(os.environ.get("QBET_SAVE_SECONDS", 20))  # the most work that a kill can lose

_LIBRARIES = (
    "qbet",
    "torch",
    "numba",
    "numpy",
    "hydra-core",
    "rdkit",
    "pennylane",
    "qiskit",
    "qiskit-aer",
    "qiskit-ibm-runtime",
)


@cache
def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


class Folder:
    """The files of one result. A damaged file counts as missing, and is added to `damage`."""

    def __init__(self, path: Path, damage: dict[Path, str]) -> None:
        self.path, self.damage = path, damage

    def _read(self, reader: Callable[[Path], T], name: str) -> T | None:
        try:
            return reader(self.path / name)
        except FileNotFoundError:
            return None
        except DamagedError as error:
            self.damage[self.path / name] = str(error)
            return None

    def record(self, name: str) -> Record | None:
        return self._read(read_record, f"{name}.json")

    def arrays(self, name: str) -> Arrays | None:
        return self._read(read_arrays, f"{name}.npz")

    def needed_arrays(self, name: str) -> Arrays:
        if (arrays := self.arrays(name)) is None:
            path = self.path / f"{name}.npz"
            raise DamagedError(f"{self.damage.get(path, f'{path} is missing.')} Run the command that made it again.")
        return arrays

    def records(self, pattern: str = "*") -> list[Record]:
        return [record for path in sorted(self.path.glob(f"{pattern}.json")) if (record := self.record(path.stem))]

    def save(self, name: str, record: Record) -> None:
        write_record(self.path / f"{name}.json", record | {"written": time.time(), "versions": versions()})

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
        self.save("failure", {"cause": cause})

    def failure(self) -> str | None:
        return (self.record("failure") or {}).get("cause")


class Trials(Folder):
    """A probe's truth tables, as immutable ranges of trials. Ranges may overlap: a trial is always the same."""

    def __init__(self, path: Path, damage: dict[Path, str], checked: set[Path]) -> None:
        super().__init__(path, damage)
        self.checked = checked

    def ranges(self) -> list[tuple[int, int]]:
        names = (re.fullmatch(r"trials-(\d+)-(\d+)", path.stem) for path in self.path.glob("trials-*.npz"))
        return sorted((int(name[1]), int(name[2])) for name in names if name)

    def add(self, start: int, tables: np.ndarray) -> None:
        self.save_arrays(f"trials-{start}-{start + len(tables)}", {"tables": tables})

    def _pieces(self, count: int) -> Iterator[tuple[int, np.ndarray]]:
        for start, stop in self.ranges():
            if start < count and (arrays := self.arrays(f"trials-{start}-{stop}")):
                yield start, arrays["tables"]

    def _sound(self, start: int, stop: int) -> bool:
        """A range never changes, so one command checks it once."""
        path = self.path / f"trials-{start}-{stop}.npz"
        if path not in self.checked and self.arrays(path.stem):
            self.checked.add(path)
        return path in self.checked

    def missing(self, count: int) -> list[range]:
        """What the first `count` trials lack."""
        gaps, reached = [], 0
        for start, stop in self.ranges():
            if start < count and self._sound(start, stop):
                gaps.append(range(reached, start))
                reached = max(reached, stop)
        return [gap for gap in (*gaps, range(reached, count)) if gap]

    def tables(self, count: int) -> np.ndarray:
        """The first `count` trials."""
        parts, reached = [], 0
        for start, tables in self._pieces(count):
            if start <= reached:
                parts.append(tables[reached - start : count - start])
                reached += len(parts[-1])
        if reached < count:
            cause = next((text for path, text in self.damage.items() if path.parent == self.path), None)
            raise DamagedError(f"{cause or f'{self.path} lacks trials from {reached} on.'} Run its qbet screen again.")
        return np.concatenate(parts)

    def drop_damaged(self) -> None:
        for start, stop in self.ranges():
            if not self._sound(start, stop):
                name = f"trials-{start}-{stop}"
                self.remove(f"{name}.npz")
                self.damage.pop(self.path / f"{name}.npz", None)

    def forget(self, count: int) -> None:
        """Drop the first `count` trials, and keep the later ones."""
        for start, tables in list(self._pieces(count)):
            if start + len(tables) > count:
                self.add(count, tables[count - start :])
            self.remove(f"trials-{start}-{start + len(tables)}.npz")


class Store:
    def __init__(self, root: Path | str) -> None:
        self.root = Path(root).expanduser().absolute()
        self.damage: dict[Path, str] = {}
        self._checked: set[Path] = set()
        if self.root.exists() and not self.root.is_dir():
            raise QbetError(f"output_dir={root} is a file. Name a folder.")

    def folder(self, task: str, *parts: str) -> Folder:
        return Folder(self.root.joinpath(task, *parts), self.damage)

    def folders(self, task: str, kind: str) -> list[Folder]:
        return [Folder(path, self.damage) for path in sorted((self.root / task / kind).glob("*/"))]

    def trials(self, spec: Screening) -> Trials:
        return self.trials_by_id(spec.task, spec.id)

    def trials_by_id(self, task: str, id: str) -> Trials:
        return Trials(self.root / task / "screen" / id, self.damage, self._checked)

    def run(self, spec: Run) -> Folder:
        return self.folder(spec.task, "train", spec.id)

    def tasks(self) -> list[str]:
        return sorted({path.parent.name for kind in ("sweeps", "train") for path in self.root.glob(f"*/{kind}/")})

    def sweeps(self, task: str | None = None) -> list[Record]:
        """Oldest first."""
        found = (
            sweep for each in ([task] if task else self.tasks()) for sweep in self.folder(each, "sweeps").records()
        )
        return sorted(found, key=lambda sweep: sweep["written"])

    def finished(self, run: Run) -> Record | None:
        """A run's result, if all of it can be read."""
        folder = self.run(run)
        result = folder.record("result")
        return result if result and all(folder.arrays(name) is not None for name in ("weights", "arrays")) else None

    def runs(self, task: str) -> Iterator[tuple[Run, str, Record]]:
        """Every run that was asked for, its status, and its result or else its plan."""
        for folder in self.folders(task, "train"):
            result = folder.record("result")
            if record := result or folder.record("plan"):
                if result:
                    status = "done"
                elif cause := folder.failure():
                    status, record = "failed", record | {"cause": cause}
                else:
                    status = "paused" if record["pilot"] else "partial"
                yield Run(**record["spec"]), status, record
