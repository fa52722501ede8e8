"""The kind of each column, and its cells as values of that kind."""

from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from qbet_cli.errors import QbetError
from qbet_cli.tasks.table import spelling
from qbet_cli.tasks.table.limits import MAX_CATEGORIES
from qbet_cli.tasks.table.source import TEXT

Kind = Literal["number", "date", "text"]

# Among numbers or dates, these mean that a value is missing. Among words they are words like any other.
_MISSING_WORDS = ("na", "n/a", "n.a.", "nan", "nat", "null", "none", "nil", "missing", "unknown", "<na>", "\\n")
_MISSING_SIGNS = ("?", "-", "--", "–", "—", ".", "#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#null!")


def mean_missing(cells: pd.Series) -> np.ndarray:
    return cells.str.lower().isin([*_MISSING_WORDS, *_MISSING_SIGNS]).to_numpy(bool)


def stripped(cells: pd.Series) -> pd.Series:
    """As text without padding, in which an empty cell is missing."""
    text = pc.utf8_trim_whitespace(pa.array(cells.astype(TEXT).array))
    text = pc.if_else(pc.equal(text, ""), None, text)
    return pd.Series(pd.arrays.ArrowStringArray(text), index=cells.index)


def kind_of(cells: pd.Series) -> Kind | None:
    """None for a column with no values. Numbers or dates with a few stray words are still numbers or dates."""
    if pd.api.types.is_numeric_dtype(cells):
        return "number" if cells.notna().any() else None
    filled = stripped(cells).dropna()
    if filled.empty:
        return None
    if spelling.plain_numbers(filled) is not None:
        return "number"
    distinct = filled.drop_duplicates()
    distinct = distinct[~mean_missing(distinct)]
    if distinct.empty:
        return "text"
    if spelling.are_dates(distinct).mean() >= 0.8:
        return "date"
    numbers = spelling.are_numbers(distinct).sum()
    words = len(distinct) - numbers
    too_many_for_categories = numbers > max(10, min(MAX_CATEGORIES, len(filled) / 4))
    if words == 0 or (too_many_for_categories and words <= max(3, numbers / 20)):
        return "number"
    return "text"


def as_text(cells: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(cells)
    names = pd.array([spelling.category(value) or None for value in distinct.tolist()], dtype=TEXT)
    return pd.Series(names.take(codes, allow_fill=True), index=cells.index)


def typed(rows: pd.DataFrame, kinds: dict[str, Kind], habits: spelling.Habits, file: str) -> pd.DataFrame:
    """Columns of floats, dates and text. A cell that does not fit its column is an error."""
    habits.learn_decimal(rows)
    columns = {}
    for name, kind in kinds.items():
        where = f"{file}, column {name}"
        if kind == "text":
            columns[name] = as_text(rows[name])
        elif kind == "date":
            columns[name] = _parsed(stripped(rows[name]), kind, habits, where)
        else:
            columns[name] = _rounded(_as_numbers(rows[name], habits, where))
    return pd.DataFrame(columns, index=rows.index, copy=False)


def _as_numbers(cells: pd.Series, habits: spelling.Habits, where: str) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(cells):
        return cells.to_numpy(float, na_value=np.nan)
    text = stripped(cells)
    plain = spelling.plain_numbers(text)
    if plain is not None and habits.decimal != ",":  # Beside decimal commas, 1.234 may be a thousand and more.
        return plain
    return _parsed(text, "number", habits, where)


def _parsed(text: pd.Series, kind: Kind, habits: spelling.Habits, where: str) -> np.ndarray:
    distinct = text.drop_duplicates()  # Each keeps the number of the row where it first occurs.
    parse = spelling.dates if kind == "date" else spelling.numbers
    values = parse(distinct, habits, where)
    stray = distinct[pd.isna(values) & distinct.notna().to_numpy() & ~mean_missing(distinct)]
    if len(stray):
        raise QbetError(
            f"{where}, data row {stray.index[0] + 1:,}: {stray.iloc[0]!r} is not a {kind} like the column's other "
            "values. Correct the cell or empty it, or train without the column, using drop=."
        )
    codes, _ = pd.factorize(text, use_na_sentinel=False)
    return values[codes]


def _rounded(values: np.ndarray) -> np.ndarray:
    """To float32's 24 bits, but never coarser than to whole numbers.

    File forms disagree beyond that: Excel keeps 15 digits, and a float32 array 7. The sum turns -0 into 0.
    """
    fraction, exponent = np.frexp(values)
    short = np.ldexp(fraction.astype(np.float32).astype(float), exponent)
    return np.where(np.abs(values) < 2**24, short, np.round(values)) + 0.0
