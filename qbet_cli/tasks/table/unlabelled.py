"""Rows to predict, read as the training rows were."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from qbet_cli.errors import QbetError
from qbet_cli.tasks.table.columns import typed
from qbet_cli.tasks.table.files import open_parts
from qbet_cli.tasks.table.preparation import Preparation
from qbet_cli.tasks.table.source import Source, listed
from qbet_cli.tasks.table.spelling import Habits

_FAR = 10  # standard deviations from the training mean


def read_unlabelled(path: str, preparation: Preparation) -> Iterator[pd.DataFrame]:
    """Chunks for `preparation.apply`. Their index is each row's position among the file's data rows."""
    parts = open_parts(path)
    if "test" not in parts and len(parts) > 1:
        raise QbetError(f"data={path} has no test part. Pass the file whose rows are to be predicted.")
    source = parts.get("test") or next(iter(parts.values()))
    kinds = {column.name: column.kind for column in preparation.columns}
    own_names = _by_position(source, preparation) if source.is_array else source.matching(list(kinds))
    habits = Habits()
    count = 0
    for chunk in source.chunks(own_names):
        count += len(chunk)
        if len(chunk):
            yield typed(chunk.set_axis(list(kinds), axis=1), kinds, habits, source.name)
    if count == 0:
        raise QbetError(f"{source.name} has no data rows. It needs a row for each example.")


def _by_position(source: Source, preparation: Preparation) -> list[str]:
    features = [name for name in source.columns if name != "y"]
    if len(features) == len(preparation.columns):
        return features
    if len(features) == preparation.array_width:
        return source.matching([column.name for column in preparation.columns])
    expected = preparation.array_width or len(preparation.columns)
    raise QbetError(
        f"{source.name} has {len(features):,} columns, and the training data had {expected:,}. "
        "Give the same columns, in the same order."
    )


@dataclass(frozen=True)
class Surprises:
    """For each column, how many of its cells are unlike the training rows. Those of several chunks add up."""

    unseen: Counter[str] = field(default_factory=Counter)
    far: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: Surprises) -> Surprises:
        return Surprises(self.unseen + other.unseen, self.far + other.far)

    def notes(self) -> list[str]:
        causes = {
            "Categories that were rare or unseen in training, and count as missing": self.unseen,
            f"Values over {_FAR} standard deviations from the training mean (check their units)": self.far,
        }
        notes = []
        for cause, counts in causes.items():
            if counts:
                places = listed([f"{count:,} in {name}" for name, count in counts.most_common()], 8)
                notes.append(f"{cause}: {places}.")
        return notes


def count_surprises(rows: pd.DataFrame, preparation: Preparation) -> Surprises:
    far = np.sum(np.abs(preparation.apply(rows)) > _FAR, axis=0)
    found = Surprises()
    output = 0
    for column in preparation.columns:
        if column.kind != "text":
            found.far[column.name] = int(far[output])
        elif column.categories:  # An id has none, and a new one is no surprise.
            found.unseen[column.name] = int((~rows[column.name].dropna().isin(column.categories)).sum())
        output += column.width
    return found + Surprises()  # A sum keeps only the counts above 0.
