"""A sweep of one task: fill in the missing trials, score them, and record the ranking."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from qbet_cli.complexity.lz76 import complexities
from qbet_cli.complexity.scores import expressivity, score, ties
from qbet_cli.config.specs import Screening, digest
from qbet_cli.errors import QbetError
from qbet_cli.models.costs import attention_parameters, hardware_cost
from qbet_cli.models.probe import probe_for
from qbet_cli.models.weights import count_parameters
from qbet_cli.quantum.backends import check_installed
from qbet_cli.quantum.backends.native import Native
from qbet_cli.screening import racing
from qbet_cli.screening.circuit_scores import circuit_scores
from qbet_cli.screening.trials import ScreenJob, jobs_for
from qbet_cli.store.columns import PROBE, columns, grouped
from qbet_cli.store.results import Record, Store
from qbet_cli.tasks import kind_of

Launch = Callable[[Sequence[ScreenJob], str], None]


def _comparable(specs: Sequence[Screening]) -> list[list[Screening]]:
    """Groups whose AUCs can be ranked together: the same probe, seed and backend."""
    by_id = {spec.id: spec for spec in specs}
    return [[by_id[row["id"]] for row in group] for group in grouped(map(columns, specs), (*PROBE, "seed"))]


@dataclass
class Sweep:
    store: Store
    kind: str
    specs: list[Screening]
    options: dict[str, Any]  # the task's, which set how many tokens a sample has
    trials: int
    race: int | None = None
    name: str | None = None
    circuit_scores: bool = False
    failures: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.task = self.specs[0].task
        self.id = digest([sorted(spec.id for spec in self.specs), self.trials, self.race, self.name])
        for name in {spec.backend.name for spec in self.specs}:
            if name == "ibm":
                raise QbetError(
                    "Screening takes millions of circuits, too many for backend=ibm. "
                    "Use backend=ibm_fake, or qbet evaluate."
                )
            check_installed(name)

    @cached_property
    def costs(self) -> dict[str, dict[str, int]]:
        """Builds every probe, so that a faulty part shows before any work starts."""
        kind, costs = kind_of(self.kind), {}
        for spec in self.specs:
            probe = probe_for(spec.model, spec.probe, Native())
            tokens = kind.tokens(kind.options(**self.options), spec.model.depth or 0) if kind.tokens else []
            counts = {"attention_params": attention_parameters(probe), "total_params": count_parameters(probe)}
            costs[spec.id] = counts | hardware_cost(spec.model, tokens)
        return costs

    def missing(self, specs: Sequence[Screening], trials: int) -> dict[str, list[range]]:
        return {spec.id: self.store.trials(spec).missing(trials) for spec in specs}

    def _fill(self, specs: Sequence[Screening], trials: int, launch: Launch, pieces: int) -> list[Screening]:
        """Bring `specs` up to `trials`, and return those that did not fail."""
        launch(list(jobs_for(specs, self.missing(specs, trials), pieces)), f"{self.task}, to {trials:,} trials")
        for spec in specs:
            if self.store.trials(spec).missing(trials):
                self.failures[spec.id] = self.store.trials(spec).failure() or "its worker ended early"
        return [spec for spec in specs if spec.id not in self.failures]

    def _complexities(self, spec: Screening, trials: int) -> np.ndarray:
        return complexities(self.store.trials(spec).tables(trials), 2**spec.probe.n_bits).astype(np.float32)

    def _spend(self, launch: Launch, pieces: int) -> dict[str, int]:
        """Run the trials, and return how many each configuration was given."""
        spent: dict[str, int] = {}
        fields = _comparable(self.specs)
        for look in racing.looks(self.trials) if self.race else [self.trials]:
            running = {spec.id: spec for group in fields for spec in group}
            spent |= {spec.id: look for spec in self._fill(list(running.values()), look, launch, pieces)}
            if self.race and look < self.trials:
                for group in fields:
                    values = {spec.id: self._complexities(spec, look) for spec in group if spec.id not in self.failures}
                    group[:] = [running[key] for key in racing.survivors(values, self.race, self.trials)]
        return {key: trials for key, trials in spent.items() if key not in self.failures}

    def _circuit_scores(self, spec: Screening) -> dict[str, float]:
        folder = self.store.trials(spec)
        stored = folder.record("circuit")
        if stored is None and self.circuit_scores and spec.model.has_circuit:
            folder.save("circuit", stored := {"scores": circuit_scores(spec.model, spec.seed)})
        return stored["scores"] if stored else {}

    def _score(self, group: list[Screening], spent: dict[str, int]) -> dict[str, Record]:
        rows, shared = {}, min(spent[spec.id] for spec in group)
        for spec in group:
            tables = self.store.trials(spec).tables(spent[spec.id])
            rows[spec.id] = asdict(score(tables, spec.probe.n_bits)) | self.costs[spec.id] | self._circuit_scores(spec)
            rows[spec.id] |= {"exp_trials": shared, "requested_trials": self.trials}
            if shared < len(tables):
                rows[spec.id]["exp"] = expressivity(tables[:shared])
        leader = max(group, key=lambda spec: (spent[spec.id], rows[spec.id]["auc"]))
        best = self._complexities(leader, spent[leader.id])
        for spec in group:
            rows[spec.id]["ties_leader"] = ties(self._complexities(spec, spent[spec.id]), best)
        return rows

    def run(self, launch: Launch, pieces: int, force: bool, device: str) -> Record:
        sweeps = self.store.folder(self.task, "sweeps")
        record = {key: getattr(self, key) for key in ("id", "task", "kind", "options", "trials", "race", "name")}
        record |= {"specs": [spec.plain() for spec in self.specs], "device": device, "complete": False, "scores": {}}
        if sweeps.record(self.id) is None:
            sweeps.save(self.id, record)
        for spec in self.specs:
            folder = self.store.trials(spec)
            folder.remove("failure.json")
            folder.drop_damaged()
            if force:
                folder.forget(self.trials)
                folder.remove("circuit.json")
            if force or folder.record("record") is None:
                folder.save("record", {"spec": spec.plain(), "device": device})
        spent = self._spend(launch, pieces)
        for group in _comparable([spec for spec in self.specs if spec.id in spent]):
            record["scores"] |= self._score(group, spent)
        sweeps.save(self.id, record := record | {"complete": bool(spent), "failures": self.failures})
        return record
