"""What every file form gives: named columns, and rows in chunks."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from qbet_cli.errors import QbetError, cause_of

TEXT = "string[pyarrow]"
_CHUNK_CELLS = 1_000_000


@dataclass(frozen=True)
class Source:
    """An opened table whose rows are not read yet.

    A chunk's columns hold numbers or raw text, and its index is each row's position among the data rows.
    There is at least one chunk, which may be empty.
    """

    name: str
    columns: list[str]
    chunks: Callable[[list[str]], Iterator[pd.DataFrame]]  # of the given columns
    count_rows: Callable[[int], int]  # without parsing; it may stop once it is past the given number
    notes: tuple[str, ...] = ()
    is_array: bool = False  # the file has no column names of its own

    def find(self, name: str) -> str | None:
        """The column of that name, or else the only one that differs from it in letter case or padding."""
        if name in self.columns:
            return name
        alike = [column for column in self.columns if column.casefold() == tidy(name).casefold()]
        return alike[0] if len(alike) == 1 else None

    def matching(self, names: Sequence[str]) -> list[str]:
        """This file's own name for each of the training columns."""
        found = {name: self.find(name) for name in names}
        uses = Counter(found.values())
        missing = [name for name, own in found.items() if own is None or (own != name and uses[own] > 1)]
        if missing:
            raise QbetError(
                f"{self.name} lacks columns that the training data has: {listed(missing)}. "
                f"Add or rename them. Its columns are: {listed(self.columns)}."
            )
        return [own for own in found.values() if own is not None]


def tidy(name: object) -> str:
    """Without padding, and with one way to write a space or an accent."""
    return " ".join(unicodedata.normalize("NFC", str(name)).split())


def column_names(header: Sequence[object], file: str) -> list[str]:
    """Without padding. A column with no name gets the one that pandas would give it."""
    names = [tidy(cell) or f"Unnamed: {place}" for place, cell in enumerate(header)]
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise QbetError(
            f"{file} has several columns named {listed(repeated)}. Its first row should give each column its own name."
        )
    return names


def listed(names: Sequence[str], most: int = 30) -> str:
    if len(names) <= most:
        return ", ".join(names)
    return f"{', '.join(names[: most - 1])}, ..., {names[-1]} ({len(names):,} in all)"


def chunk_rows(columns: int) -> int:
    return min(100_000, max(1000, _CHUNK_CELLS // max(columns, 1)))


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns the many errors that libraries raise for a damaged file into one that names the file."""
    try:
        yield
    except QbetError, MemoryError:
        raise
    except UnicodeDecodeError as error:
        raise QbetError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from error
    except pd.errors.ParserError as error:
        raise QbetError(
            f"The rows of {path} do not fit its header ({cause_of(error)}). "
            "Put quotes around each cell that holds the separator, and close every quote."
        ) from error
    except Exception as error:
        raise QbetError(
            f"Cannot read {path} ({cause_of(error)}). Check that it is whole, and of the form that its name says."
        ) from error
