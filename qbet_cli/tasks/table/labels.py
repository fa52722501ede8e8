"""The column to predict, and its classes."""

import re
from collections.abc import Collection, Sequence

import pandas as pd

from qbet_cli.errors import QbetError
from qbet_cli.tasks.table.columns import mean_missing
from qbet_cli.tasks.table.limits import MAX_CLASSES
from qbet_cli.tasks.table.source import TEXT, Source, listed
from qbet_cli.tasks.table.spelling import are_numbers

_USUAL_NAMES = ("label", "target", "class", "y")
_FIX = "QBET predicts classes: group the values into a few, or name another column with target=."


def named_column(source: Source, setting: str, name: str) -> str:
    column = source.find(name)
    if column is None:
        raise QbetError(f"{setting}={name}: {source.name} has no such column. {_columns_of(source)}")
    return column


def usual_targets(source: Source, dropped: Sequence[str]) -> list[str]:
    """The columns that are named as targets usually are, the likeliest first."""
    found = [column for name in _USUAL_NAMES for column in source.columns if column.casefold() == name]
    found = [column for column in found if column not in dropped]
    if not found and source.is_array:
        raise QbetError(f"{source.name} has no labels beside it. Add them as y, or as y_train and y_test.")
    if not found:
        raise QbetError(
            f"{source.name} has no column named label, target, class or y. Name the column to predict with target=. "
            + _columns_of(source)
        )
    return found


def _columns_of(source: Source) -> str:
    text = f"Its columns are: {listed(source.columns)}."
    if len(source.columns) == 1:
        return f"{text} Separate columns with commas, semicolons or tabs."
    if are_numbers(pd.Series(source.columns, dtype=TEXT)).mean() > 0.5:
        return f"{text} If those are values, add a first row of names."
    return text


def missing_words(labels: pd.Series) -> list[str]:
    """Words such as NA among labels that are otherwise numbers. Among words, NA is a class."""
    distinct = labels.dropna().drop_duplicates()
    missing = mean_missing(distinct)
    others = distinct[~missing]
    if len(others) >= 2 and are_numbers(others).all():
        return sorted(distinct[missing])
    return []


def check_class_count(values: Collection[str], target: str) -> None:
    if len(values) <= MAX_CLASSES:
        return
    cause = "looks continuous: it has" if are_numbers(pd.Series(list(values), dtype=TEXT)).mean() > 0.9 else "has"
    raise QbetError(f"target={target} {cause} more than the limit of {MAX_CLASSES:,} classes. {_FIX}")


def classes_of(labels: pd.Series, target: str) -> list[str]:
    """In natural order: numbers by value, and class2 before class10."""
    distinct = labels.drop_duplicates()
    count = len(distinct)
    if count < 2:
        raise QbetError(f"target={target} has only the class {distinct.iloc[0]} in training. It needs at least two.")
    found = f"{count:,} different values in {len(labels):,} rows"
    if are_numbers(distinct).mean() > 0.9:
        fractions = distinct.str.contains("[.,]").any()
        most = min(20, max(3, len(labels) / 4)) if fractions else max(20, len(labels) / 5)
        if count > most:
            raise QbetError(f"target={target} looks continuous: it has {found}. {_FIX}")
    if count > max(20, len(labels) / 2):
        raise QbetError(f"target={target} looks like an id or free text: it has {found}. {_FIX}")
    return sorted(distinct, key=_natural)


def _natural(name: str) -> tuple[float, list[str | int], str]:
    is_number = re.fullmatch(r"-?\d+([.,]\d+)?", name)
    value = float(name.replace(",", ".")) if is_number else float("inf")
    pieces = re.split(r"(\d+)", name.casefold())  # Text at even places, digits at odd ones.
    return value, [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], name
