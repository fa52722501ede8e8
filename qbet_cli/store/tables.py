"""Stored results as pandas tables, and the CSV files that mirror them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from qbet_cli.config.labels import labels_of
from qbet_cli.errors import DamagedError, QbetError
from qbet_cli.store.columns import Columns, screen_columns, train_columns
from qbet_cli.store.files import write_text
from qbet_cli.store.results import Store
from qbet_cli.store.rows import ScreenRow, StoredRun


def frame(rows: Iterable[Columns]) -> pd.DataFrame:
    """Whole numbers stay whole where some are missing."""
    listed = list(rows)
    table = pd.DataFrame(listed)
    for name in table.columns:
        if {type(row.get(name)) for row in listed} == {int, type(None)}:
            table[name] = table[name].astype("Int64")
    return table


def screen_lines(rows: Sequence[ScreenRow]) -> list[Columns]:
    labels = labels_of(row.spec for row in rows)
    return [screen_columns(row) | {"label": labels[row.spec.id]} for row in rows]


def train_lines(runs: Sequence[StoredRun]) -> list[Columns]:
    """A partial or paused run is not a result."""
    ended = [run for run in runs if run.status in ("done", "failed")]
    labels = labels_of(run.spec for run in ended)
    ended.sort(key=lambda run: (labels[run.spec.id], run.spec.seed, run.spec.id))
    return [train_columns(run) | {"label": labels[run.spec.id]} for run in ended]


def _as_text(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula. A signed number is none."""
    if not (isinstance(value, str) and value.startswith(tuple("=+-@\t\r"))):
        return value
    return value if value[0] in "+-" and value[1:].replace(".", "", 1).isdigit() else f"'{value}"


def as_csv(table: pd.DataFrame, header: bool = True) -> str:
    safe = table.copy()
    for name in table:
        if not pd.api.types.is_numeric_dtype(table[name]):
            safe[name] = table[name].map(_as_text)
    return safe.rename(columns=_as_text).to_csv(index=False, header=header, lineterminator="\n")


def refresh_csv(store: Store, task: str) -> None:
    """Rebuild screen.csv and train.csv from the records."""
    folder = store.folder(task)
    with folder.lock():
        tables = {"screen": screen_lines(store.screen_rows(task)), "train": train_lines(store.runs(task))}
        for name, lines in tables.items():
            if lines:
                write_text(folder.path / f"{name}.csv", as_csv(frame(lines)))


@dataclass(frozen=True)
class Results:
    screen: pd.DataFrame  # a row for each configuration
    train: pd.DataFrame  # a row for each configuration and seed; `config` joins it to `screen`


def load_results(output_dir: str | Path = "outputs", task: str | None = None) -> Results:
    """The rows of screen.csv and train.csv, for one task or for all."""
    store = Store(output_dir)
    tasks = [each for each in store.tasks() if task in (None, each)]
    if not tasks:
        raise QbetError(f"There are no results{f' for {task}' if task else ''} in {store.root}. Run qbet screen first.")
    screened = frame(line for each in tasks for line in screen_lines(store.screen_rows(each)))
    trained = frame(line for each in tasks for line in train_lines(store.runs(each)))
    if store.damage:
        raise DamagedError(" ".join([*store.damage.values(), "Run the command that made it again."]))
    return Results(screened, trained)
