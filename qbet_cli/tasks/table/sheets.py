"""Tables laid out for people: delimited text and Excel workbooks."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from statistics import median_low
from typing import Any, TextIO

import pandas as pd

from qbet_cli.errors import QbetError
from qbet_cli.tasks.dataset import check_size
from qbet_cli.tasks.table.source import TEXT, Source, chunk_rows, column_names, reading

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_SEPARATORS = "\t;|,"  # The first wins a tie, since commas are also found in numbers.
_TOP_ROWS = 100  # that are looked at to find the separator and the header


def open_text(path: Path) -> Source:
    with _text(path) as file:
        lines = file.readlines(1_000_000)[:_TOP_ROWS]
    separator = max(_SEPARATORS, key=lambda each: _even_rows(lines, each))
    top = list(_cells(lines, separator))
    place = _header_place(top, path)
    names = column_names(top[place][: _reach(top[place])], str(path))
    width = max(len(row) for row in top) + 1  # The spare column catches a row that is too long.

    def chunks(columns: list[str]) -> Iterator[pd.DataFrame]:
        with reading(path), _text(path) as file:
            list(islice(_cells(file, separator), place + 1))
            grids = pd.read_csv(
                file,
                sep=separator,
                names=range(width),
                index_col=False,
                dtype=TEXT,
                na_filter=False,
                skipinitialspace=True,
                low_memory=False,
                chunksize=chunk_rows(width),
            )
            start = 0
            for grid in grids:
                rows = _data_rows(grid, names, start, path)
                start += len(rows)
                yield rows[columns]

    def count_rows(most: int) -> int:
        count, size = -place - 1, 0
        with reading(path), _text(path) as file:
            for block in iter(lambda: file.read(2**20), ""):
                count += block.count("\n")
                size += len(block)
                check_size(path, size)
                if count > most:
                    break
        return count

    return Source(str(path), names, chunks, count_rows, _title_notes(top[:place], path))


def open_workbook(path: Path) -> Source:
    check_size(path, path.stat().st_size)
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))
    with pd.ExcelFile(path) as book:
        sheets = book.sheet_names
        top = _sheet(book, _TOP_ROWS).to_numpy().tolist()
    place = _header_place(top, path)
    names = column_names(top[place][: _reach(top[place])], str(path))
    notes = _title_notes(top[:place], path)
    if len(sheets) > 1:
        notes += (f"{path.name} has {len(sheets)} sheets. Only the first, {sheets[0]}, is read.",)

    def chunks(columns: list[str]) -> Iterator[pd.DataFrame]:
        with reading(path), pd.ExcelFile(path) as book:
            grid = _sheet(book, None).iloc[place + 1 :]
        yield _data_rows(grid, names, 0, path)[columns]

    # A sheet's stated size counts formatted empty cells too. The limit on bytes bounds its rows instead.
    return Source(str(path), names, chunks, lambda most: 0, notes)


def _sheet(book: pd.ExcelFile, rows: int | None) -> pd.DataFrame:
    return pd.read_excel(book, header=None, dtype=str, na_filter=False, nrows=rows).astype(TEXT).fillna("")


@contextmanager
def _text(path: Path) -> Iterator[TextIO]:
    with ExitStack() as stack:
        if path.suffix.lower() == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(path))
            inside = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
            if len(inside) != 1:
                raise QbetError(f"{path} holds {len(inside)} files, not one table. Unpack it, and pass the folder.")
            binary = archive.open(inside[0])
        else:
            binary = _OPENERS.get(path.suffix.lower(), open)(path, "rb")
        yield stack.enter_context(io.TextIOWrapper(binary, encoding="utf-8-sig"))


def _cells(lines: list[str] | TextIO, separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _even_rows(lines: list[str], separator: str) -> int:
    """How many rows this separator cuts into the same number of cells."""
    try:
        widths = [len(row) for row in _cells(lines, separator) if row]
    except csv.Error:  # A long line, read as one cell.
        return -1
    return max(Counter(width for width in widths if width > 1).values(), default=0)


def _filled(row: list[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def _reach(row: list[str]) -> int:
    """The number of cells up to the last that is filled."""
    return max((place + 1 for place, cell in enumerate(row) if cell.strip()), default=0)


def _header_place(top: list[list[str]], path: Path) -> int:
    """The first row that is as long as a usual row and about as full. A title is shorter or emptier."""
    used = [row for row in top if _filled(row)]
    if not used:
        raise QbetError(f"{path} is empty. It needs a row of column names, and then a row for each example.")
    reach = median_low(_reach(row) for row in used)
    filled = median_low(_filled(row) for row in used)
    return next(place for place, row in enumerate(top) if _reach(row) >= reach and 2 * _filled(row) >= filled)


def _title_notes(above: list[list[str]], path: Path) -> tuple[str, ...]:
    count = sum(1 for row in above if _filled(row))
    return (f"Rows above the header of {path.name}, left out: {count}.",) if count else ()


def _data_rows(grid: pd.DataFrame, names: list[str], start: int, path: Path) -> pd.DataFrame:
    """Without blank rows, numbered from `start`, and under the header's names."""
    blank = grid.index if len(names) > 1 else grid.index[:0]  # In a lone column, an empty cell is a missing value.
    for column in grid.columns:
        blank = blank[(grid.loc[blank, column].str.strip() == "").to_numpy(bool)]
        if blank.empty:
            break
    rows = grid.drop(index=blank)
    rows.index = pd.RangeIndex(start, start + len(rows))
    for column in rows.columns[len(names) :]:
        spilled = rows[column][rows[column].str.strip() != ""]
        if len(spilled):
            raise QbetError(
                f"{path}, data row {spilled.index[0] + 1:,}: {spilled.iloc[0]!r} is beyond the last named column. "
                "Name every column, and put quotes around each cell that holds the separator."
            )
    return rows.iloc[:, : len(names)].set_axis(names, axis=1)
