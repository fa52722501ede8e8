"""Stored results as tables, and the CSV files that mirror them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from qbet_cli.config.specs import Screening
from qbet_cli.errors import DamagedError, QbetError
from qbet_cli.store.columns import Row, by_rank, columns
from qbet_cli.store.files import write_text
from qbet_cli.store.results import Record, Store


def frame(rows: Iterable[Row]) -> pd.DataFrame:
    """Whole numbers stay whole where some are missing."""
    listed = list(rows)
    table = pd.DataFrame(listed)
    for name in table.columns:
        if {type(row.get(name)) for row in listed} == {int, type(None)}:
            table[name] = table[name].astype("Int64")
    return table


def sweep_rows(sweep: Record) -> list[Row]:
    """The configurations of a finished sweep that have scores."""
    specs = [Screening(**spec) for spec in sweep["specs"]]
    return [
        columns(spec) | sweep["scores"][spec.id] | {"race": sweep["race"]}
        for spec in specs
        if spec.id in sweep["scores"]
    ]


def screen_rows(store: Store, task: str) -> list[Row]:
    """Each configuration as it was last asked for, best AUC first."""
    latest = {row["id"]: row for sweep in store.sweeps(task) for row in sweep_rows(sweep)}
    return sorted(latest.values(), key=by_rank)


def train_rows(store: Store, task: str) -> list[Row]:
    rows = [
        columns(run) | {"status": status} | record.get("metrics", {})
        | {key: record.get(key) for key in ("parameters", "attention_params", "seconds", "device", "cause")}
        for run, status, record in store.runs(task)
    ]  # fmt: skip
    return sorted(rows, key=lambda row: (row["label"], row["seed"], row["id"]))


def ended_rows(store: Store, task: str) -> list[Row]:
    """A partial or paused run is not a result."""
    return [row for row in train_rows(store, task) if row["status"] in ("done", "failed")]


def _as_text(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def write_csv(path: Path, table: pd.DataFrame) -> None:
    text = {name: table[name].map(_as_text) for name in table if not pd.api.types.is_numeric_dtype(table[name])}
    write_text(path, table.assign(**text).to_csv(index=False, lineterminator="\n"))


def refresh_csv(store: Store, task: str, name: str) -> Path:
    """Rebuild screen.csv or train.csv from the records."""
    folder = store.folder(task)
    with folder.lock():
        if rows := (screen_rows if name == "screen" else ended_rows)(store, task):
            write_csv(folder.path / f"{name}.csv", frame(rows))
    return folder.path / f"{name}.csv"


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
    results = Results(
        *(frame(row for each in tasks for row in rows(store, each)) for rows in (screen_rows, ended_rows))
    )
    if store.damage:
        raise DamagedError(" ".join([*store.damage.values(), "Run the command that made it again."]))
    return results
