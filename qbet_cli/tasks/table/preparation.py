"""From typed rows to standardised numbers: medians for missing values, one-hot for text, then a mean and a scale."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from qbet_cli.errors import QbetError
from qbet_cli.tasks.table.columns import Kind
from qbet_cli.tasks.table.limits import MAX_CATEGORIES, check_shape
from qbet_cli.tasks.table.source import TEXT

ARRAY_WIDTH = "array_width"  # the key in `DataFrame.attrs` by which rows bring `Preparation.array_width`
_HUGE = 1e100  # Larger numbers count as infinite, since their squares could overflow.
_FARTHEST = 1e6  # standard deviations
_BLOCK_CELLS = 4_000_000  # worked on at once


class Column(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    kind: Kind
    median: float = 0.0  # of numbers, or of dates as days since 1970
    categories: tuple[str, ...] = ()  # of text

    @property
    def width(self) -> int:
        return len(self.categories) if self.kind == "text" else 1


class Preparation(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    columns: tuple[Column, ...]
    means: tuple[float, ...]  # one for each output
    scales: tuple[float, ...]  # 0 for an output that was constant, and so is always 0
    array_width: int | None = None  # of the training array, if only some of its columns are used

    @property
    def width(self) -> int:
        return len(self.means)

    def apply(self, rows: pd.DataFrame) -> np.ndarray:
        """(value - mean) / scale, as float32 of shape (rows, width)."""
        means, scales = np.array(self.means), np.array(self.scales)
        varies = scales > 0
        prepared = np.empty((len(rows), self.width), np.float32)
        start = 0
        for block in _encoded(rows, self.columns):
            standard = np.divide(block - means, scales, out=np.zeros_like(block), where=varies)
            prepared[start : start + len(block)] = standard.clip(-_FARTHEST, _FARTHEST)
            start += len(block)
        return prepared


def fit_preparation(rows: pd.DataFrame, layout: Preparation | None = None) -> Preparation:
    """Every statistic comes from `rows`. A `layout` gives only the output columns and their order."""
    from sklearn.preprocessing import StandardScaler

    outline = layout.columns if layout else outline_of(rows)
    medians = _medians(rows, [column.name for column in outline if column.kind != "text"])
    columns = tuple(column.model_copy(update={"median": medians.get(column.name, 0.0)}) for column in outline)

    scaler = StandardScaler()
    lowest, highest = np.array(np.inf), np.array(-np.inf)
    for block in _encoded(rows, columns):
        scaler.partial_fit(block)
        lowest, highest = np.minimum(lowest, block.min(axis=0)), np.maximum(highest, block.max(axis=0))
    scales = np.where(lowest < highest, scaler.scale_, 0.0)
    array_width = layout.array_width if layout else rows.attrs.get(ARRAY_WIDTH)
    return Preparation(columns=columns, means=scaler.mean_.tolist(), scales=scales.tolist(), array_width=array_width)


def outline_of(rows: pd.DataFrame) -> tuple[Column, ...]:
    """Each column's kind and categories, checked against the limits."""
    columns = []
    for name, values in rows.items():
        if pd.api.types.is_numeric_dtype(values):
            columns.append(Column(name=name, kind="number"))
        elif pd.api.types.is_datetime64_any_dtype(values):
            columns.append(Column(name=name, kind="date"))
        else:
            columns.append(Column(name=name, kind="text", categories=common_categories(values)))
    width = sum(column.width for column in columns)
    if width == 0:
        raise QbetError("The table has nothing to learn from: no column holds numbers, dates or words that repeat.")
    check_shape(len(rows), width)
    return tuple(columns)


def common_categories(values: pd.Series) -> tuple[str, ...]:
    """The commonest of those that occur at least twice, by name. An id has none."""
    counts = values.astype(TEXT).value_counts()
    repeated = counts[counts >= 2].sort_index()
    commonest = repeated.sort_values(ascending=False, kind="stable").head(MAX_CATEGORIES)
    return tuple(sorted(commonest.index))


def _floats(values: pd.Series) -> np.ndarray:
    """NaN where a value is missing or infinite."""
    if pd.api.types.is_datetime64_any_dtype(values):
        return (values.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "D")
    floats = values.to_numpy(float, na_value=np.nan)
    return np.where(np.abs(floats) < _HUGE, floats, np.nan)


def _medians(rows: pd.DataFrame, names: list[str]) -> dict[str, float]:
    """0 for a column with no values."""
    from sklearn.impute import SimpleImputer

    medians: dict[str, float] = {}
    step = max(1, _BLOCK_CELLS // len(rows))
    for start in range(0, len(names), step):
        some = names[start : start + step]
        block = np.array([_floats(rows[name]) for name in some]).T
        imputer = SimpleImputer(strategy="median", keep_empty_features=True).fit(block)
        medians.update(zip(some, np.nan_to_num(imputer.statistics_).tolist(), strict=True))
    return medians


def _encoded(rows: pd.DataFrame, columns: Sequence[Column]) -> Iterator[np.ndarray]:
    """Blocks of rows, filled in and one-hot, but not yet standardised."""
    step = max(1, _BLOCK_CELLS // sum(column.width for column in columns))
    for start in range(0, len(rows), step):
        some = rows.iloc[start : start + step]
        yield np.vstack([_outputs(some[column.name], column) for column in columns], dtype=float).T


def _outputs(values: pd.Series, column: Column) -> np.ndarray:
    """Of shape (the column's width, rows)."""
    if column.kind == "text":
        places = pd.Index(column.categories, dtype=TEXT).get_indexer(values.astype(TEXT))  # -1 for any other
        return np.arange(column.width)[:, None] == places
    floats = _floats(values)
    return np.where(np.isnan(floats), column.median, floats)[None]
