"""Numbers, dates and categories, from the ways in which files write them."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from qbet_cli.errors import QbetError
from qbet_cli.tasks.table.source import TEXT, tidy

_GROUPING = " '’\u00a0\u202f"
_NUMBER = {
    ".": rf"[+-]?((\d+|[1-9]\d?\d?([,{_GROUPING}]\d\d\d)+)(\.\d*)?|\.\d+)(e[+-]?\d+)?|[+-]?inf(inity)?",
    ",": rf"[+-]?((\d+|[1-9]\d?\d?([.{_GROUPING}]\d\d\d)+)(,\d*)?|,\d+)(e[+-]?\d+)?|[+-]?inf(inity)?",
}
_WHOLE = re.compile(r"\+?(-?\d+)(\.0+|,00?)?")
_SCIENTIFIC = re.compile(r"-?\d\.\d+e\+\d\d")  # as numpy.savetxt writes whole numbers too

_TIME = r"([ T]\d\d?:\d\d.*)?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_FIRST = r"\d{4}[-/.]\d\d?[-/.]\d\d?" + _TIME
_YEAR_LAST = r"(\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d)" + _TIME
_MONTH_NAMED = rf"(\d\d?[ -]{_MONTH}[ -]|{_MONTH} \d\d?,? )(\d\d)?\d\d" + _TIME


@dataclass
class Habits:
    """What the cells read so far have shown. It settles cells that could be read two ways, such as 1,234."""

    decimal: str | None = None
    day_first: bool | None = None

    def learn_decimal(self, rows: pd.DataFrame) -> None:
        top = rows.head(max(10, 4000 // rows.shape[1])).select_dtypes(exclude="number")
        cells = _bare(pd.Series(top.to_numpy(object).ravel()).dropna().astype(TEXT).str.strip())
        point, comma = _matches(cells, _NUMBER["."]), _matches(cells, _NUMBER[","])
        only_point, only_comma = (point & ~comma).sum(), (comma & ~point).sum()
        if only_point or only_comma:
            self.decimal = "," if only_comma > only_point else "."


def category(value: object) -> str:
    """One spelling for 1, 1.0 and "1", and one for True and TRUE."""
    text = tidy(value)
    if text.lower() in ("true", "false"):
        return text.capitalize()
    if _SCIENTIFIC.fullmatch(text):
        text = str(float(text))
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else text


def are_numbers(cells: pd.Series) -> np.ndarray:
    return _matches(_bare(cells), "|".join(_NUMBER.values()))


def are_dates(cells: pd.Series) -> np.ndarray:
    return _matches(cells, f"{_YEAR_FIRST}|{_YEAR_LAST}|{_MONTH_NAMED}")


def plain_numbers(cells: pd.Series) -> np.ndarray | None:
    """The cells as floats, if all are written as Python writes them. Arrow rounds exactly; pandas' parser may not."""
    try:
        strings = pa.array(cells.array)
        strings[:20].cast(pa.float64())  # A cast that fails takes long, so a few cells go first.
        return strings.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def numbers(cells: pd.Series, habits: Habits, where: str) -> np.ndarray:
    """NaN for a cell that is not a number."""
    bare = _bare(cells)
    fits = {mark: _matches(bare, pattern) for mark, pattern in _NUMBER.items()}
    decimal = habits.decimal or "."
    if fits["."].sum() != fits[","].sum():
        decimal = max(fits, key=lambda mark: fits[mark].sum())
    elif habits.decimal is None:
        doubtful = cells[fits["."] & _matches(bare, ".*,.*")]
        if len(doubtful):
            raise QbetError(
                f"{where}, data row {doubtful.index[0] + 1:,}: the comma in {doubtful.iloc[0]!r} may mark decimals or "
                "thousands. Write numbers with a decimal point and no thousands mark."
            )
    digits = bare.where(fits[decimal]).str.replace(f"[^-+0-9a-z{decimal}]", "", regex=True).str.replace(",", ".")
    values = np.asarray(plain_numbers(digits))
    return np.where(_matches(cells, ".*%"), values / 100, values)


def dates(cells: pd.Series, habits: Habits, where: str) -> np.ndarray:
    """In UTC, and NaT for a cell that is not a date."""
    found = np.full(len(cells), np.datetime64("NaT", "us"))
    iso = _matches(cells, _YEAR_FIRST)
    other = are_dates(cells) & ~iso
    _learn_day_first(cells[_matches(cells, _YEAR_LAST)], habits, where)
    for chosen, form, day_first in ((iso, "ISO8601", False), (other, "mixed", bool(habits.day_first))):
        parsed = pd.to_datetime(cells[chosen], format=form, dayfirst=day_first, errors="coerce", utc=True)
        found[chosen] = parsed.dt.tz_localize(None).to_numpy("datetime64[us]")
    return found


def _learn_day_first(cells: pd.Series, habits: Habits, where: str) -> None:
    above_12 = "(1[3-9]|2[0-9]|3[01])"
    day_first = cells[_matches(cells, rf"{above_12}\D.*|\d+\.\d+\..*")]  # Only day-first dates have points.
    month_first = cells[_matches(cells, rf"\d+\D{above_12}\D.*")]
    fix = "Write dates as year-month-day, or leave the column out with drop=."
    if len(day_first) and len(month_first):
        raise QbetError(f"{where} has day and month in both orders: {day_first.iloc[0]}, {month_first.iloc[0]}. {fix}")
    if len(day_first) or len(month_first):
        habits.day_first = len(day_first) > 0
    if len(cells) and habits.day_first is None:
        raise QbetError(f"{where}: {cells.iloc[0]} may give the day or the month first. {fix}")


def _bare(cells: pd.Series) -> pd.Series:
    """Without a currency or per cent sign, with -5 for (5) and 5-, and with 1 and 0 for true and false."""
    bare = cells.str.lower().str.replace("[ \u00a0]?[$€£¥%] ?", "", regex=True).str.replace("−", "-")
    bare = bare.str.replace(r"^\(([\d.,]+)\)$", r"-\1", regex=True).str.replace(r"^([\d.,]+)-$", r"-\1", regex=True)
    return bare.replace({"true": "1", "false": "0"})


def _matches(cells: pd.Series, pattern: str) -> np.ndarray:
    return cells.str.fullmatch(f"(?:{pattern})").to_numpy(bool, na_value=False)
