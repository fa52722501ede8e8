"""SMILES and their line numbers, from a table or a plain list."""

import csv
import gzip
import re
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from qbet_cli.config.limits import MAX_DATA_BYTES
from qbet_cli.errors import QbetError
from qbet_cli.tasks.dataset import check_size
from qbet_cli.tasks.molecules.chemistry import for_each, judge_string

_SEPARATORS = (",", ";", "\t", " ")
_HEADER_LINES = 50
Rows = Iterator[tuple[int, list[str]]]


def _lines(path: Path) -> list[str]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        if opener is gzip.open:
            with gzip.open(path) as packed:
                check_size(path, packed.seek(MAX_DATA_BYTES + 1))
        # SMILES are ASCII, so a name in another encoding can be garbled without harm.
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            lines = file.readlines()
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise QbetError(f"{path} is truncated or is not gzip ({error}). Fetch it again.") from error
    if any("\0" in line for line in lines[:_HEADER_LINES]):
        raise QbetError(f"{path} is not UTF-8 text (UTF-16 or a workbook?). Save it as CSV UTF-8.")
    return lines


def _rows(lines: list[str], separator: str, start: int = 0, strict: bool = False) -> Rows:
    """The rows that are not blank, from line `start` + 1 on, each with its first line's number."""
    reader = csv.reader(islice(lines, start, None), delimiter=separator, skipinitialspace=True, strict=strict)
    number = start + 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield number, cells
            number = start + reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise QbetError(f"Line {number} of the data has an unmatched quotation mark ({error}). Mend it.") from error


def _smiles(cells: list[str], column: int) -> str:
    """A name may follow the SMILES."""
    return next(iter(cells[column].split()), "") if column < len(cells) else ""


def _header(path: Path, lines: list[str], wanted: str | None) -> tuple[int, str, int] | None:
    """The header's line, separator and column. A title that mentions SMILES has fewer molecules under it."""
    found = []
    for rank, separator in enumerate(_SEPARATORS):
        for line, cells in islice(_rows(lines[: 20 * _HEADER_LINES], separator), _HEADER_LINES):
            names = [cell.strip(" \t#\xa0").lower() for cell in cells]
            columns = [i for i, name in enumerate(names) if name == (wanted or "smiles").lower()]
            if not columns and not wanted:
                columns = [i for i, name in enumerate(names) if re.fullmatch(r"[\w ().-]*smiles[\w ().-]*", name)]
            below = [cells for _, cells in islice(_rows(lines, separator, line), 20)] if columns else []
            for column in columns:
                verdicts = for_each(judge_string, [_smiles(row, column) for row in below], 1)
                share = sum(verdict.lenient for verdict in verdicts) / max(1, len(below))
                found.append((share, line, -rank, column, [cells[i].strip() for i in columns]))
    if not found or not max(found)[0]:
        return None
    share, line, rank, column, titles = max(found)
    if sum(each[0] > 0 and each[1:3] == (line, rank) for each in found) > 1:
        raise QbetError(
            f"{path}, line {line}: several columns hold SMILES ({', '.join(titles)}). Name one with column=."
        )
    return line, _SEPARATORS[-rank], column


def read_smiles(path: Path, column: str | None = None) -> list[tuple[int, str]]:
    """Without a header that names a SMILES column, each line starts with its SMILES."""
    lines = _lines(path)
    if header := _header(path, lines, column):
        line, separator, index = header
        return [(number, _smiles(cells, index)) for number, cells in _rows(lines, separator, line, strict=True)]
    if column:
        raise QbetError(f"{path} has no column {column} with SMILES in it. Check column=.")
    texts = ((number, line.strip()) for number, line in enumerate(lines, 1) if line.strip(' \t\n,;"'))
    return [(number, re.split(r"[\s,;]", text, maxsplit=1)[0].strip('"')) for number, text in texts]
