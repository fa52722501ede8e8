"""A task's stored results, sorted into groups that share every setting."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from qbet_cli.complexity.lz76 import complexities
from qbet_cli.config.specs import Recipe
from qbet_cli.store.columns import BACKEND, PROBE, Row, by_rank, described, grouped, matches
from qbet_cli.store.results import Record, Store
from qbet_cli.store.tables import sweep_rows, train_rows
from qbet_cli.tasks import Kind, kind_of
from qbet_cli.tasks.exhibits import mean_and_sd

SIZE = ("width", "depth", "ffn_ratio")
_SCREEN_KEYS = (*PROBE, "seed", "race", "numerics")


@dataclass(eq=False)
class Screened:
    store: Store
    rows: list[Row]  # best AUC first
    settings: str

    @cached_property
    def by_config(self) -> dict[str, Row]:
        return {row["config"]: row | {"rank": rank} for rank, row in enumerate(self.rows, 1)}

    def complexities(self, row: Row) -> np.ndarray:
        folder = self.store.trials_by_id(row["task"], row["id"])
        return complexities(folder.tables(row["trials"]), 2 ** row["n_bits"])


@dataclass(eq=False)
class Trained:
    kind: Kind
    runs: list[Row]
    settings: str
    screened: Screened | None = None
    halving: Record | None = None

    @cached_property
    def everything(self) -> list[Row]:
        """A row for each configuration: its means over seeds, its runs, and its screening if it has one."""
        runs: dict[str, list[Row]] = {}
        for run in self.runs:
            runs.setdefault(run["config"], []).append(run)
        rows = []
        for config, own in runs.items():
            done = [run for run in own if run["status"] == "done"]
            screen = self.screened.by_config.get(config, {}) if self.screened else {}
            row = (done or own)[0] | screen | mean_and_sd(own, list(self.kind.metrics))
            rows.append(row | {"done": done, "failed": any(run["status"] == "failed" for run in own)})
        return rows

    @cached_property
    def configs(self) -> list[Row]:
        """Those with a finished seed, best on validation first, and last if a seed failed. No ablations."""
        rows = [row for row in self.everything if row["done"] and not row["ablate"]]
        return sorted(rows, key=lambda row: (row["failed"], -self.kind.merit(row[self.kind.select])))

    def scored_by(self, column: str) -> list[Row]:
        return [row for row in self.configs if row.get(column) is not None]


class TaskResults:
    def __init__(self, store: Store, task: str, filters: Mapping[str, list[Any]]) -> None:
        self.store, self.task = store, task
        self.sweeps = [sweep for sweep in store.sweeps(task) if sweep["complete"]]
        specs = {run.id: (run, record) for run, _, record in store.runs(task)}
        self.kind = kind_of(next((run.kind for run, _ in specs.values()), None) or store.sweeps(task)[0]["kind"])
        rows = {
            (row["id"], row["requested_trials"], row["race"]): row for sweep in self.sweeps for row in sweep_rows(sweep)
        }
        runs = [row for row in train_rows(store, task) if row["status"] != "paused"]
        self.columns = {key for row in (*rows.values(), *runs) for key in row}
        self.screen_rows = [row for row in rows.values() if matches(row, filters)]
        # `seeds=N` keeps the first N seeds, and `data=` the runs that were given that path.
        first = min((run["seed"] for run in runs), default=0)
        self.runs = [
            run
            for run in runs
            if matches(run | {"data": specs[run["id"]][1]["data_path"]}, filters)
            and run["seed"] - first < max(filters.get("seeds", [np.inf]))
        ]
        self.records = {run["id"]: specs[run["id"]][1] for run in self.runs}
        evaluations = (folder.record("result") for folder in store.folders(task, "evaluate"))
        self.evaluations = sorted(
            (each for each in evaluations if each and each["model"] in self.records), key=lambda each: each["written"]
        )

    @cached_property
    def screened(self) -> list[Screened]:
        """Largest first. A group that was topped up is shown once, at its most trials."""
        keys = (*(SIZE if self.kind.judged else ()), *_SCREEN_KEYS)
        groups = [sorted(rows, key=by_rank) for rows in grouped(self.screen_rows, (*keys, "requested_trials"))]
        groups.sort(
            key=lambda rows: (-len(rows), -rows[0]["trials"], rows[0]["race"] is not None, not _usual_probe(rows[0]))
        )
        kept: list[list[Row]] = []
        for rows in groups:
            ids, race, trials = {row["id"] for row in rows}, rows[0]["race"], rows[0]["trials"]
            if not any(
                ids <= {row["id"] for row in other} and other[0]["race"] == race and other[0]["trials"] > trials
                for other in kept
            ):
                kept.append(rows)
        shown = [key for key in (*keys, *BACKEND) if key != "numerics"]
        return [
            Screened(self.store, rows, f"trials={rows[0]['requested_trials']} {described(rows, shown)}")
            for rows in kept
        ]

    @cached_property
    def trained(self) -> list[Trained]:
        """Each with the screening that covers most of its configurations, or else that it was picked from."""
        keys = (*SIZE, *Recipe.model_fields, *self.kind.options.model_fields, "data_id", "numerics")
        groups = sorted(grouped(self.runs, keys), key=lambda runs: -len(runs))
        differing = [key for key in (*keys, *BACKEND) if len({described(runs, [key]) for runs in groups}) > 1]
        shown = dict.fromkeys(("epochs", "lr", "batch_size", "width", "depth", "samples", *differing))
        picks, halvings = (
            sorted(self.store.folder(self.task, name).records(), key=lambda each: -each["written"])
            for name in ("picks", "halving")
        )
        found = []
        for runs in groups:
            ids, configs = {run["id"] for run in runs}, {run["config"] for run in runs}
            source = next((each["sweep"] for each in picks if ids & set(each["runs"])), None)
            swept = {key for sweep in self.sweeps if sweep["id"] == source for key in sweep["scores"]}
            fitting = [each for each in self.screened if configs & each.by_config.keys()]
            screened = max(
                fitting,
                default=None,
                key=lambda each: (
                    len(configs & each.by_config.keys()),
                    each.rows[0]["id"] in swept and _usual_probe(each.rows[0]),
                    each.rows[0]["id"] in swept,
                ),
            )
            halving = next((each for each in halvings if ids & set(each["kept_runs"])), None)
            found.append(Trained(self.kind, runs, described(runs, shown), screened, halving))
        return found


def _usual_probe(row: Row) -> bool:
    readout = {"encoder": "class", "decoder": "last", "sam_gan": "flatten"}.get(row["architecture"])
    return [row[key] for key in PROBE] == [5, readout, "tokens", "[0, 1]"]
