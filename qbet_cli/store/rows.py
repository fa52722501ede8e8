"""Stored results as typed rows, their means over seeds, and which model is the best."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from statistics import fmean, stdev
from typing import Any, Literal, NamedTuple

from qbet_cli.config.identity import Run, Screening
from qbet_cli.store.records import RunPlan, RunResult, Scored

Status = Literal["done", "failed", "partial", "paused"]


@dataclass(frozen=True)
class ScreenRow:
    spec: Screening
    scores: Scored
    race: int | None = None
    outdated: str | None = None  # why

    @property
    def hybrid(self) -> bool:
        return bool(self.scores.hybrid) or self.spec.model.has_circuit

    def score(self, name: str) -> float | None:
        """A column that can rank configurations."""
        return getattr(self.spec.model, name, None) if name == "qubits" else getattr(self.scores, name)


def by_rank(row: ScreenRow) -> tuple[bool, bool, float, str]:
    """Sorts by AUC. What is outdated, or was dropped early from a race, comes after the rest."""
    return bool(row.outdated), row.scores.trials < row.scores.requested_trials, -row.scores.auc, row.spec.id


def ridge_in(rows: Iterable[ScreenRow], data: str | None = None) -> dict[str, float]:
    """The scores that there are, by config. With the digest of some `data`, only those that were taken on it."""
    fitting = [row for row in rows if data in (None, row.scores.ridge_data)]
    return {row.spec.model.id: row.scores.ridge for row in fitting if row.scores.ridge is not None}


@dataclass(frozen=True)
class StoredRun:
    record: RunResult | RunPlan
    status: Status
    cause: str | None = None  # of a failure
    outdated: str | None = None  # why

    @property
    def spec(self) -> Run:
        return self.record.spec

    def with_mark(self, outdated: str | None) -> StoredRun:
        return replace(self, outdated=outdated)

    @property
    def result(self) -> RunResult:
        assert isinstance(self.record, RunResult), "only a finished run has a result"
        return self.record

    @property
    def hybrid(self) -> bool:
        """Whether its network runs a circuit, be it inside a user's module."""
        return (self.status == "done" and bool(self.result.hybrid)) or self.spec.model.has_circuit


class Goal(NamedTuple):
    """The metric that choices are made on. It is never one of the test set."""

    metric: str
    lower_is_better: bool = False
    tie_break: str | None = None  # a loss, which decides between equal values

    def merit(self, value: Any) -> Any:
        """A value of the metric, turned so that higher is better."""
        return -value if self.lower_is_better else value


@dataclass(frozen=True)
class Seeds:
    """The runs of one configuration, which differ only in their seed."""

    runs: list[StoredRun]

    @property
    def spec(self) -> Run:
        return self.runs[0].spec

    @property
    def done(self) -> list[StoredRun]:
        return [run for run in self.runs if run.status == "done"]

    @property
    def failures(self) -> int:
        return sum(run.status == "failed" for run in self.runs)

    @property
    def hybrid(self) -> bool:
        return any(run.hybrid for run in self.runs)

    @property
    def tally(self) -> str:
        finished = f"{len(self.done)} of {len(self.runs)}"
        return f"{finished}, {self.failures} FAILED" if self.failures else finished

    def values(self, metric: str) -> list[float]:
        """Of the seeds that finished, if they all have it."""
        found = [run.result.seconds if metric == "seconds" else run.result.metrics.get(metric) for run in self.done]
        return [] if None in found else [value for value in found if value is not None]

    def mean(self, metric: str) -> float | None:
        values = self.values(metric)
        return fmean(values) if values else None

    def sd(self, metric: str) -> float | None:
        """One seed has none."""
        values = self.values(metric)
        return stdev(values) if len(values) > 1 else None

    def best_run(self, goal: Goal) -> StoredRun:
        return best_first([Seeds([run]) for run in self.done], goal)[0].runs[0]


def by_configuration(runs: Iterable[StoredRun]) -> list[Seeds]:
    """Outdated runs are left out."""
    series: dict[str, list[StoredRun]] = {}
    for run in runs:
        if not run.outdated:
            series.setdefault(run.spec.series, []).append(run)
    return [Seeds(sorted(own, key=lambda run: run.spec.seed)) for own in series.values()]


def best_first(configurations: Iterable[Seeds], goal: Goal) -> list[Seeds]:
    """Those with a finished seed, by their mean. One with a failed seed comes after all that have none."""
    finished = [each for each in configurations if each.mean(goal.metric) is not None]

    def order(seeds: Seeds) -> tuple[bool, float, float]:
        loss = seeds.mean(goal.tie_break) if goal.tie_break else None
        return seeds.failures > 0, -round(goal.merit(seeds.mean(goal.metric)), 9), loss or 0.0

    return sorted(finished, key=order)
