"""What the user should know of a table's columns and classes."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from qbet_cli.tasks.table.columns import mean_missing, stripped
from qbet_cli.tasks.table.preparation import common_categories
from qbet_cli.tasks.table.source import listed
from qbet_cli.tasks.table.spelling import are_numbers

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|index|idx|key|no|nr)$)|[a-z]I[dD]$|^Unnamed: ")
_SAMPLE = 5000  # rows in which a column is compared with the label
_FEWEST = 20  # rows; in fewer, chance would look like a pattern


def cell_notes(raw: pd.DataFrame, rows: pd.DataFrame) -> list[str]:
    """On cells that were not taken as they were written. `rows` is `raw` once typed."""
    notes, with_words, with_infinities = [], [], []
    words: Counter[str] = Counter()
    for name, values in rows.items():
        if pd.api.types.is_string_dtype(values):
            notes += _mixed_notes(name, values.dropna())
            continue
        if values.dtype == float and np.isinf(values.to_numpy()).any():
            with_infinities.append(name)
        if values.hasnans:
            written = stripped(raw[name][values.isna()]).dropna()
            words.update(written.value_counts().to_dict())
            if len(written):
                with_words.append(name)
    if with_words:
        spellings = listed([repr(word) for word in sorted(words)])
        notes.append(f"Cells read as missing ({spellings}): {words.total():,}, in {listed(with_words, 8)}.")
    if with_infinities:
        notes.append(f"Infinite values count as missing, in {listed(with_infinities, 8)}.")
    return notes


def _mixed_notes(name: str, cells: pd.Series) -> list[str]:
    distinct = cells.drop_duplicates()
    numeric = are_numbers(distinct)
    words = distinct[~numeric & ~mean_missing(distinct)]
    if words.empty or numeric.sum() <= len(words):
        return []
    return [f"Column {name} has numbers, but is read as text for {words.iloc[0]!r} (data row {words.index[0] + 1:,})."]


def column_notes(everything: pd.DataFrame, rows: pd.DataFrame, labels: np.ndarray, dropped: Sequence[str]) -> list[str]:
    """On columns that should perhaps be left out. `rows` are the training rows of `everything`, shuffled."""
    notes = []
    suspects = []
    for name, values in rows.items():
        if _looks_like_id(name, everything[name]):
            notes.append(f"Column {name} looks like an id.")
            suspects.append(name)
        elif _gives_away(values.head(_SAMPLE), labels[:_SAMPLE]):
            notes.append(f"Column {name} gives the label away: it predicts the class by itself.")
            suspects.append(name)
        elif pd.api.types.is_string_dtype(values):
            kept, count = len(common_categories(values)), values.nunique()
            if kept < count:
                notes.append(f"Column {name} has {count:,} categories. The rarest {count - kept:,} count as missing.")
            alike = listed(_differing_in_case(everything[name].dropna().unique().tolist()), 8)
            if alike:
                notes.append(f"In column {name}, categories that differ only in letter case are kept apart: {alike}.")
    if suspects:
        notes.append(f"To leave out {listed(suspects, 8)}, add {_drop_setting([*dropped, *suspects])}")
    return notes


def _differing_in_case(names: list[str]) -> list[str]:
    """They may be one thing typed in two ways, or two things, as Co and CO are."""
    spellings = Counter(name.casefold() for name in names)
    return sorted(name for name in names if spellings[name.casefold()] > 1)


def _drop_setting(names: list[str]) -> str:
    """As it is typed in a shell."""
    words = [name if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) else _quoted(name) for name in names]
    return "drop=" + shlex.quote(words[0] if words == names[:1] else f"[{','.join(words)}]")


def _quoted(name: str) -> str:
    escaped = name.replace('"', '\\"')
    return f'"{escaped}"'


def _looks_like_id(name: str, values: pd.Series) -> bool:
    """Nearly every row has its own value, and it is text, a running number, or a whole number named as an id."""
    filled = values.dropna()
    is_text = pd.api.types.is_string_dtype(values)
    if not is_text and (values.dtype != float or (filled.head(_SAMPLE).round() != filled.head(_SAMPLE)).any()):
        return False
    if filled.empty or filled.nunique() < 0.95 * len(filled):
        return False
    if _ID_NAME.search(name):
        return True
    return len(filled) >= _FEWEST and (is_text or filled.max() - filled.min() < 1.5 * len(filled))


def _gives_away(values: pd.Series, labels: np.ndarray) -> bool:
    """Each of a few values belongs to one class, or each class has its own range of the numbers."""
    errors_by_majority = len(labels) - np.bincount(labels).max()
    if len(labels) < _FEWEST or errors_by_majority < 5:
        return False
    codes, distinct = pd.factorize(values, sort=True, use_na_sentinel=False)
    classes = labels.max() + 1
    if len(distinct) <= len(labels) / 5:
        counts = np.bincount(codes * classes + labels, minlength=len(distinct) * classes).reshape(-1, classes)
        return bool(len(labels) - counts.max(axis=1).sum() <= errors_by_majority / 50)
    if pd.api.types.is_string_dtype(values):
        return False
    in_order = labels[np.argsort(codes, kind="stable")]
    return np.count_nonzero(np.diff(in_order)) < classes


def class_notes(classes: list[str], labels: np.ndarray, fewest: int) -> list[str]:
    notes = []
    counts = np.bincount(labels, minlength=len(classes))
    small = [f"{name} ({count})" for name, count in zip(classes, counts, strict=True) if count < fewest]
    if small:
        notes.append(f"Classes with too few training rows to be judged well: {listed(small, 8)}.")
    alike = _differing_in_case(classes)
    if alike:
        notes.append(f"Classes that differ only in letter case are kept apart: {listed(alike, 8)}.")
    return notes
