"""What a task hands to the report: figures and tables, made from stored results alone."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from qbet_cli.store.columns import Columns
from qbet_cli.store.files import Arrays
from qbet_cli.store.records import EvaluationRecord
from qbet_cli.store.results import Store
from qbet_cli.store.rows import Seeds, StoredRun
from qbet_cli.tasks import options_of_run

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#999999")


@dataclass(frozen=True)
class Exhibit:
    """A figure, or a table whose columns `x_sd`, `x_se`, `x_low` and `x_high` are shown beside `x`."""

    name: str
    caption: str
    content: Figure | list[Columns]


@dataclass(frozen=True)
class Stored:
    """Trained configurations, best on validation first, and the way to their arrays."""

    store: Store
    configurations: list[Seeds]
    labels: dict[str, str]  # by a run's id
    evaluations: list[EvaluationRecord]

    @property
    def best_run(self) -> StoredRun:
        best = self.configurations[0]
        return best.best_run(options_of_run(best.spec).goal)

    def arrays(self, run: StoredRun) -> Arrays:
        return self.store.run(run.spec).needed_arrays("arrays")

    def data(self, run: StoredRun) -> Arrays:
        return self.store.folder(run.spec.task, "data").needed_arrays(run.spec.data)

    def outputs(self, evaluation: EvaluationRecord) -> Arrays:
        task = self.configurations[0].spec.task
        return self.store.folder(task, "evaluate", evaluation.id).needed_arrays("arrays")


def panels(
    rows: int, columns: int, width: float = 3.6, height: float = 2.9, **options: Any
) -> tuple[Figure, np.ndarray]:
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def literal(text: str) -> str:
    """Matplotlib would read what stands between dollar signs as mathematics."""
    return text.replace("$", r"\$")


def metric_columns(seeds: Seeds, metrics: Iterable[str]) -> Columns:
    """How many seeds finished, and each metric's mean and sd over them."""
    row: Columns = {"seeds": seeds.tally}
    for name in metrics:
        row |= {name: seeds.mean(name), f"{name}_sd": seeds.sd(name)}
    return row
