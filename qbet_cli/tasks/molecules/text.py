"""The SMILES cells of a text table or a plain list, with their line numbers."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from qbet_cli.errors import QbetError
from qbet_cli.tasks.molecules.cells import count_smiles, first_word, is_blank

_SEPARATORS = (",", ";", "\t", " ")
_HEADER_LINES = 50
_FIRST_ROWS, _FILLED_ROWS = 20, 200  # how many cells under a header are tried


class Header(NamedTuple):
    line: int
    separator: str
    column: int
    title: str


def _plain(title: str) -> str:
    return title.strip(" \t#\xa0").lower()


def smiles_columns(titles: Sequence[str], wanted: str | None) -> list[int]:
    """The columns with the wanted title. By default that is `smiles`, or else any title that mentions it."""
    names = [_plain(title) for title in titles]
    columns = [i for i, name in enumerate(names) if name == (wanted or "smiles").lower()]
    if columns or wanted:
        return columns
    return [i for i, name in enumerate(names) if "smiles" in name and re.fullmatch(r"[\w ().-]*", name)]


def _rows(lines: list[str], separator: str, start: int = 0, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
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


def _cells(lines: list[str], header: Header, strict: bool = False) -> Iterator[tuple[int, str]]:
    # Where spaces separate the columns, they may also separate the tokens of one SMILES.
    end = None if header.separator == " " else header.column + 1
    for number, cells in _rows(lines, header.separator, header.line, strict):
        own = cells[header.column : end]
        yield number, " ".join(own) if own and not is_blank(own[0]) else ""


def _first_cells(lines: list[str]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines, 1):
        if line.strip(' \t\n,;"'):
            yield number, re.split(r"[\t,;]", line.strip(), maxsplit=1)[0].replace('"', "")


def _share_of_first_rows(cells: Iterator[tuple[int, str]]) -> float:
    texts = [first_word(cell) for _, cell in islice(cells, _FIRST_ROWS)]
    return count_smiles(texts) / max(1, len(texts))


def _count_in_filled_rows(cells: Iterator[tuple[int, str]]) -> float:
    texts = (first_word(cell) for _, cell in cells if not is_blank(cell))
    return count_smiles(list(islice(texts, _FILLED_ROWS)))


def _candidates(lines: list[str], wanted: str | None) -> list[Header]:
    """Every cell near the top that could be the header, the likeliest first: the lowest, then by separator."""
    found = []
    for separator in _SEPARATORS:
        for line, cells in islice(_rows(lines[: 20 * _HEADER_LINES], separator), _HEADER_LINES):
            found += [Header(line, separator, i, cells[i].strip()) for i in smiles_columns(cells, wanted)]
    return sorted(found, key=lambda header: -header.line)


def _best(
    path: Path, lines: list[str], candidates: list[Header], score: Callable[[Iterator[tuple[int, str]]], float]
) -> Header | None:
    """A title that mentions SMILES has fewer molecules under it than the header has."""
    scores = {header: score(_cells(lines, header)) for header in candidates}
    with_molecules = [header for header in candidates if scores[header] > 0]
    if not with_molecules:
        return None
    best = max(with_molecules, key=lambda header: scores[header])
    titles = [each.title for each in with_molecules if (each.line, each.separator) == (best.line, best.separator)]
    if len(titles) > 1:
        raise QbetError(
            f"{path}, line {best.line}: several columns hold SMILES ({', '.join(titles)}). Name one with column=."
        )
    return best


def _header(path: Path, lines: list[str], wanted: str | None) -> Header | None:
    candidates = _candidates(lines, wanted)
    header = _best(path, lines, candidates, _share_of_first_rows)
    header = header or _best(path, lines, candidates[:_HEADER_LINES], _count_in_filled_rows)
    if header or not candidates or (not wanted and _share_of_first_rows(_first_cells(lines)) >= 0.5):
        return header
    # The column holds something else. It is read all the same, so that the refusal can show what.
    return min(candidates, key=lambda each: " " in each.title)


def read_text(path: Path, data: bytes, wanted: str | None) -> tuple[str | None, list[tuple[int, str]]]:
    """The title of the SMILES column, and its cells. Without such a column, each line starts with its SMILES."""
    # SMILES are ASCII, so a name in another encoding can be garbled without harm.
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", errors="replace").readlines()
    if any("\0" in line for line in lines[:_HEADER_LINES]):
        raise QbetError(
            f"{path} is not UTF-8 text (UTF-16 or a workbook?). Save it as CSV UTF-8. "
            "A Parquet or compressed file needs its usual suffix."
        )
    header = _header(path, lines, wanted)
    if header:
        return header.title, list(_cells(lines, header, strict=True))
    if wanted:
        raise QbetError(f"{path} has no column {wanted}. Check column=.")
    return None, list(_first_cells(lines))
