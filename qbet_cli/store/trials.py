"""A probe's truth tables on disk."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from qbet_cli.errors import DamagedError
from qbet_cli.store.folder import Damage, Folder


class Trials(Folder):
    """A probe's truth tables, as immutable ranges of trials. Ranges may overlap: a trial is always the same."""

    def __init__(self, path: Path, damage: Damage, checked: set[Path]) -> None:
        super().__init__(path, damage)
        self.checked = checked

    def ranges(self) -> list[tuple[int, int]]:
        names = (re.fullmatch(r"trials-(\d+)-(\d+)", path.stem) for path in self.path.glob("trials-*.npz"))
        return sorted((int(name[1]), int(name[2])) for name in names if name)

    def add(self, start: int, tables: np.ndarray) -> None:
        self.save_arrays(f"trials-{start}-{start + len(tables)}", {"tables": tables})

    def _pieces(self, count: int) -> Iterator[tuple[int, np.ndarray]]:
        for start, stop in self.ranges():
            arrays = self.arrays(f"trials-{start}-{stop}") if start < count else None
            if arrays:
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

    def again(self) -> Trials:
        """Where `force=true` gathers its trials, so that it can resume, and the stored ones serve until it ends."""
        return Trials(self.path / "again", self.damage, self.checked)

    def take_again(self, count: int) -> None:
        """Put the first `count` recomputed trials in place of the stored ones, and keep the later ones."""
        tables, old = self.again().tables(count), list(self._pieces(count))
        kept = {(0, count)}
        for start, piece in old:
            if start + len(piece) > count:
                self.add(count, piece[count - start :])
        self.add(0, tables)
        for start, stop in {(start, start + len(piece)) for start, piece in old} - kept:
            self.remove(f"trials-{start}-{stop}.npz")
        shutil.rmtree(self.again().path, ignore_errors=True)
