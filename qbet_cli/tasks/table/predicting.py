"""New rows, for a trained model to label."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from qbet_cli.errors import QbetError
from qbet_cli.store.records import Facts
from qbet_cli.tasks.classification.unlabelled import Unlabelled
from qbet_cli.tasks.table.columns import typed
from qbet_cli.tasks.table.preparation import Preparation
from qbet_cli.tasks.table.spelling import Habits
from qbet_cli.tasks.table.unlabelled import Surprises, count_surprises, read_unlabelled


def batches(path: str, facts: Facts, note: Callable[[str], None]) -> Iterator[Unlabelled]:
    preparation, surprises = Preparation(**facts["preparation"]), Surprises()
    for rows in read_unlabelled(path, preparation):
        surprises += count_surprises(rows, preparation)
        yield Unlabelled("row", rows.index.tolist(), preparation.apply(rows))
    for text in surprises.notes():
        note(text)


def prepared(rows: Any, facts: Facts) -> np.ndarray:
    """Raw rows in memory: a DataFrame by its columns' names, and an array or a tensor by their order."""
    preparation = Preparation(**facts["preparation"])
    kinds = {column.name: column.kind for column in preparation.columns}
    frame = rows.rename(columns=str) if isinstance(rows, pd.DataFrame) else pd.DataFrame(np.asarray(rows))
    if not isinstance(rows, pd.DataFrame) and frame.shape[1] == len(kinds):
        frame.columns = list(kinds)
    if not kinds.keys() <= set(frame.columns):
        raise QbetError(f"This model takes rows with the columns {', '.join(kinds)}.")
    return preparation.apply(typed(frame[list(kinds)].reset_index(drop=True), kinds, Habits(), "The rows"))
