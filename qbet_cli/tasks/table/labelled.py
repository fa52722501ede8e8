"""Reads the labelled rows of each part of the data, typed as the training part shows."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from qbet_cli.errors import QbetError
from qbet_cli.tasks.table import limits
from qbet_cli.tasks.table.columns import Kind, as_text, kind_of, typed
from qbet_cli.tasks.table.files import open_parts
from qbet_cli.tasks.table.labels import check_class_count, missing_words, named_column, usual_targets
from qbet_cli.tasks.table.notes import cell_notes
from qbet_cli.tasks.table.preparation import common_categories
from qbet_cli.tasks.table.source import Source, listed
from qbet_cli.tasks.table.spelling import Habits


@dataclass(frozen=True)
class Part:
    name: str
    rows: pd.DataFrame  # The index is each row's position among its file's data rows.
    labels: pd.Series


@dataclass(frozen=True)
class Labelled:
    target: str
    parts: dict[str, Part]  # train, and perhaps validation and test
    dropped: list[str]
    notes: list[str]
    array_width: int | None  # of an .npz file's features, if some were left out


def read_labelled(path: str | None, target: str | None, drop: Sequence[str]) -> Labelled:
    sources = open_parts(path)
    if "train" not in sources:
        raise QbetError(f"data={path} has no training part. Name it train, as in train.csv or x_train.")
    train = sources["train"]
    sources = {"train": train} | sources
    notes = [note for source in sources.values() for note in source.notes]

    dropped = [named_column(train, "drop", name) for name in drop]
    targets = usual_targets(train, dropped) if target is None else [named_column(train, "target", target)]
    target = targets[0]
    if len(targets) > 1:
        notes.append(f"Predicting {target}, not {listed(targets[1:])}. Choose another with target=.")
    if target in dropped:
        raise QbetError(f"{target} is both the target and in drop=. Take it out of drop=.")
    features = [name for name in train.columns if name != target and name not in dropped]
    count = _count_rows(list(sources.values()), len(features))

    parts: dict[str, Part] = {}
    kinds: dict[str, Kind] = {}
    habits = Habits()
    for role, source in sources.items():  # The training part comes first.
        if source.is_array and source.find(target) and len(source.columns) != len(train.columns):
            raise QbetError(f"{source.name} and {train.name} differ in their number of columns. Make them agree.")
        raw = _read_part(source, features, target, count, notes)
        if role == "train":
            kinds = _kinds(raw, notes)
            features = list(kinds)
        parts[role] = Part(raw.name, typed(raw.rows, kinds, habits, raw.name), raw.labels)
        if role == "train":
            notes += cell_notes(raw.rows, parts[role].rows)

    array_width = len(train.columns) - 1
    narrowed = train.is_array and len(kinds) < array_width
    return Labelled(target, parts, dropped, notes, array_width if narrowed else None)


def _count_rows(sources: list[Source], columns: int) -> int:
    limits.check_shape(0, columns)
    count = 0
    for source in sources:
        count += source.count_rows(limits.most_rows(columns) - count)
        limits.check_shape(count, columns)
    return count


def _read_part(source: Source, features: list[str], target: str, count: int, notes: list[str]) -> Part:
    """The rows that have a label, not yet typed. `count` is the number of rows in all parts."""
    unlabelled = "Pass the training file alone as data=, and give rows without labels to qbet predict."
    if source.find(target) is None:
        raise QbetError(f"{source.name} has no labels ({target}). {unlabelled}")
    chunks: list[pd.DataFrame] = []
    label_chunks = []
    seen: set[str] = set()
    for found in source.chunks(source.matching([*features, target])):
        chunk = found.set_axis([*features, target], axis=1)
        label_chunks.append(as_text(chunk.pop(target)))
        seen.update(label_chunks[-1].dropna().unique())
        check_class_count(seen, target)
        if len(chunks) == 1:  # There is more to read, so the first chunk can save the wait for a refusal.
            limits.check_shape(count, _width(chunks[0]))
        chunks.append(chunk)
    rows, labels = pd.concat(chunks), pd.concat(label_chunks)
    if len(rows) == 0:
        raise QbetError(f"{source.name} has no data rows. It needs a row for each example.")

    words = missing_words(labels)
    kept = (labels.notna() & ~labels.isin(words)).to_numpy(bool)
    if not kept.any():
        raise QbetError(f"No row of {source.name} has a label in {target}. {unlabelled}")
    if kept.all():
        return Part(source.name, rows, labels)
    written = f" (empty, or {listed(words)})" if words else ""
    notes.append(f"Rows of {source.name} without a label{written}, left out: {(~kept).sum():,}.")
    return Part(source.name, rows[kept], labels[kept])


def _width(rows: pd.DataFrame) -> int:
    width = 0
    for _, cells in rows.items():
        width += len(common_categories(as_text(cells))) if kind_of(cells) == "text" else 1
    return width


def _kinds(train: Part, notes: list[str]) -> dict[str, Kind]:
    found = {name: kind_of(cells) for name, cells in train.rows.items()}
    empty = [name for name, kind in found.items() if kind is None]
    if len(empty) == len(found):
        raise QbetError(f"{train.name} has no column to learn from besides the target. Add one, or shorten drop=.")
    if empty:
        notes.append(f"Empty columns, left out: {listed(empty)}.")
    return {name: kind for name, kind in found.items() if kind is not None}
