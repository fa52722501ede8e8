"""What a task hands to the report: figures and tables, made from stored results alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from qbet_cli.store.columns import Row
from qbet_cli.store.files import Arrays
from qbet_cli.store.results import Record, Store

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#999999")


@dataclass(frozen=True)
class Exhibit:
    """A figure, or a table whose columns `x_sd`, `x_se`, `x_low` and `x_high` are shown beside `x`."""

    name: str
    caption: str
    content: Figure | list[Row]


@dataclass(frozen=True)
class Stored:
    """Finished runs as rows of train.csv, and the way to their arrays."""

    store: Store
    task: str
    runs: list[Row]
    evaluations: list[Record]

    def arrays(self, run: Row) -> Arrays:
        return self.store.folder(self.task, "train", run["id"]).needed_arrays("arrays")

    def data(self, run: Row) -> Arrays:
        return self.store.folder(self.task, "data").needed_arrays(run["data_id"])

    def outputs(self, evaluation: Record) -> Arrays:
        return self.store.folder(self.task, "evaluate", evaluation["id"]).needed_arrays("arrays")


def panels(
    rows: int, columns: int, width: float = 3.6, height: float = 2.9, **options: Any
) -> tuple[Figure, np.ndarray]:
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def literal(text: str) -> str:
    """Matplotlib would read what stands between dollar signs as mathematics."""
    return text.replace("$", r"\$")


def mean_and_sd(runs: Sequence[Row], names: Sequence[str]) -> Row:
    """Over the runs that finished. One seed has no sd."""
    done = [run for run in runs if run["status"] == "done"]
    failed = sum(run["status"] == "failed" for run in runs)
    row: Row = {"seeds": f"{len(done)} of {len(runs)}" + f", {failed} FAILED" * bool(failed)}
    for name in names:
        values = [run[name] for run in done]
        row |= {name: fmean(values) if values else None, f"{name}_sd": stdev(values) if len(values) > 1 else None}
    return row
