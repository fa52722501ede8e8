"""Fixed, stratified test rows and validation folds."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from qbet_cli.errors import QbetError
from qbet_cli.tasks.table.labelled import Part, read_labelled
from qbet_cli.tasks.table.labels import classes_of
from qbet_cli.tasks.table.limits import check_shape
from qbet_cli.tasks.table.notes import class_notes, column_notes
from qbet_cli.tasks.table.preparation import ARRAY_WIDTH, outline_of
from qbet_cli.tasks.table.source import listed

MOST_ROWS_FOR_FOLDS = 2000


@dataclass(frozen=True)
class Splits:
    target: str
    classes: list[str]
    notes: list[str]  # The first gives the sizes, the kind of validation and the classes.
    rows: pd.DataFrame  # all but the test rows
    labels: np.ndarray
    fold: np.ndarray  # in which each of `rows` validates, or -1 if it never does
    test_rows: pd.DataFrame
    test_labels: np.ndarray
    test_places: np.ndarray  # each test row's position among its file's data rows, from 0


@dataclass(frozen=True)
class _Examples:
    rows: pd.DataFrame
    labels: np.ndarray
    hashes: np.ndarray  # of each row's values

    def take(self, chosen: np.ndarray) -> _Examples:
        return _Examples(self.rows.iloc[chosen], self.labels[chosen], self.hashes[chosen])

    def shuffled(self) -> _Examples:
        """In an order that depends on the rows' contents, and not on their order in the file."""
        by_contents = np.lexsort((self.labels, self.hashes))
        return self.take(np.random.RandomState(0).permutation(by_contents))  # NumPy never changes this stream.


def read_splits(
    path: str | None,
    target: str | None,
    drop: Sequence[str],
    test_share: float = 0.2,
    validation_share: float = 0.1,
    folds: int = 5,
) -> Splits:
    data = read_labelled(path, target, drop)
    classes = classes_of(data.parts["train"].labels, data.target)
    given = {role: _examples(part, classes) for role, part in data.parts.items()}

    train = given["train"].shuffled()
    if "test" in given:
        test = given["test"]
    else:
        held = _held_out(train.labels, test_share)
        train, test = train.take(~held), train.take(held)

    if "validation" in given:
        validation = given["validation"].shuffled()
        rows, labels = pd.concat([train.rows, validation.rows]), np.concatenate([train.labels, validation.labels])
        fold = np.repeat([-1, 0], [len(train.labels), len(validation.labels)])
        method = f"validation on the {len(validation.labels):,} given for it"
    elif len(train.labels) <= MOST_ROWS_FOR_FOLDS:
        rows, labels, fold = train.rows, train.labels, _folds(train.labels, folds)
        method = f"{folds}-fold cross-validation"
    else:
        rows, labels, fold = train.rows, train.labels, np.where(_held_out(train.labels, validation_share), 0, -1)
        method = f"validation on {np.sum(fold == 0):,} held out of them"
    if len(test.labels) == 0 or fold.max() < 0:
        raise QbetError("The classes have too few rows to hold any out. Give each at least 3, and better 10 or more.")
    check_shape(len(labels) + len(test.labels), sum(column.width for column in outline_of(rows)))

    counts = np.bincount(np.concatenate([labels, test.labels]))
    sizes = ", ".join(f"{name} ({count:,})" for name, count in zip(classes, counts, strict=True))
    notes = [
        f"{len(labels):,} training rows ({method}) and {len(test.labels):,} test rows. "
        f"Classes of {data.target}: {sizes}."
    ]
    notes += data.notes + class_notes(classes, train.labels, folds)
    copies = np.isin(test.hashes, train.hashes).sum()
    if copies:
        notes.append(f"Test rows that are copies of training rows, which can flatter the test accuracy: {copies:,}.")
    notes += column_notes(given["train"].rows, train.rows, train.labels, data.dropped)

    rows, test_rows = rows.reset_index(drop=True), test.rows.reset_index(drop=True)
    if data.array_width:
        rows.attrs[ARRAY_WIDTH] = data.array_width
    places = test.rows.index.to_numpy(np.int64)
    return Splits(data.target, classes, notes, rows, labels, fold.astype(np.int64), test_rows, test.labels, places)


def _examples(part: Part, classes: list[str]) -> _Examples:
    labels = pd.Index(classes).get_indexer(part.labels).astype(np.int64)
    if (labels < 0).any():
        unseen = listed(sorted(part.labels[labels < 0].unique()), 8)
        raise QbetError(
            f"{part.name} has classes that the training data lacks: {unseen}. Training has {listed(classes, 8)}. "
            "Make the spellings agree, or move some of those rows into training."
        )
    return _Examples(part.rows, labels, _hashes(part.rows))


def _hashes(rows: pd.DataFrame) -> np.ndarray:
    """64 bits for each row. pandas' own hash may change with its version, and the splits must not."""
    hashes = np.zeros(len(rows), np.uint64)
    for _, values in rows.items():
        if pd.api.types.is_string_dtype(values):
            codes, distinct = pd.factorize(values.fillna(""))
            bits = np.array([zlib.crc32(text.encode()) for text in distinct.tolist()], np.uint64)[codes]
        else:
            bits = np.where(values.isna(), np.uint64(1), values.to_numpy().view(np.uint64))
        hashes ^= bits
        for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # SplitMix64's
            hashes = (hashes ^ (hashes >> np.uint64(31))) * np.uint64(multiplier)
    return hashes


def _held_out(labels: np.ndarray, share: float) -> np.ndarray:
    """Marks that share of each class, and at least one row, so long as two of the class are left."""
    counts = np.bincount(labels)
    quotas = np.minimum(np.maximum(np.round(counts * share), 1), counts - 2)
    rank_in_class = pd.Series(labels).groupby(labels).cumcount().to_numpy()
    return rank_in_class < quotas[labels]


def _folds(labels: np.ndarray, folds: int) -> np.ndarray:
    """Deals the rows out, class after class. A class's only row never validates, so every fold trains on it."""
    by_class = np.argsort(labels, kind="stable")
    dealt = by_class[np.bincount(labels)[labels[by_class]] > 1]
    if len(dealt) < folds:
        raise QbetError(f"{len(labels)} training rows are too few for {folds}-fold cross-validation. Add more rows.")
    fold = np.full(len(labels), -1)
    fold[dealt] = np.arange(len(dealt)) % folds
    return fold
