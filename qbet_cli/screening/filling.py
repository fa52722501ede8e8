"""Running a sweep: fill in the missing trials, score them, and record the ranking."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from qbet_cli.complexity.lz76 import complexities
from qbet_cli.complexity.scores import expressivity, score, ties
from qbet_cli.config.edition import edition
from qbet_cli.config.identity import Screening
from qbet_cli.screening import racing
from qbet_cli.screening.circuit_scores import circuit_scores
from qbet_cli.screening.ridge_job import RidgeJob
from qbet_cli.screening.sweep import Sweep
from qbet_cli.screening.trials import ScreenJob, jobs_for
from qbet_cli.store.columns import comparable
from qbet_cli.store.records import CircuitRecord, ProbeRecord, Scored, SweepRecord

Launch = Callable[[Sequence[ScreenJob | RidgeJob], str], None]


class Filling:
    def __init__(self, sweep: Sweep, launch: Launch, pieces: int) -> None:
        """Each job is cut into `pieces`, one for each worker."""
        self.sweep, self.store, self.launch, self.pieces = sweep, sweep.store, launch, pieces
        self.failures: dict[str, str] = {}  # by id

    def _fill(self, specs: Sequence[Screening], trials: int) -> list[Screening]:
        """Bring `specs` up to `trials`, and return those that did not fail."""
        jobs = list(jobs_for(specs, self.sweep.missing(specs, trials), self.pieces, self.sweep.force))
        self.launch(jobs, f"{self.sweep.task}, to {trials:,} trials")
        for spec in specs if jobs else ():
            if self.sweep.trials_of(spec).missing(trials):
                self.failures[spec.id] = self.store.trials(spec).failure() or "its worker ended early"
        return [spec for spec in specs if spec.id not in self.failures]

    def _complexities(self, spec: Screening, trials: int) -> np.ndarray:
        return complexities(self.sweep.trials_of(spec).tables(trials), 2**spec.probe.n_bits).astype(np.float32)

    def _spend(self) -> dict[str, int]:
        """Run the trials, and return how many each configuration was given."""
        spent: dict[str, int] = {}
        fields = comparable(self.sweep.specs, lambda spec: spec)
        for look in racing.looks(self.sweep.trials) if self.sweep.race else [self.sweep.trials]:
            running = {spec.id: spec for group in fields for spec in group}
            spent |= {spec.id: look for spec in self._fill(list(running.values()), look)}
            if self.sweep.race and look < self.sweep.trials:
                for group in fields:
                    values = {spec.id: self._complexities(spec, look) for spec in group if spec.id not in self.failures}
                    group[:] = [running[key] for key in racing.survivors(values, self.sweep.race, self.sweep.trials)]
        return {key: trials for key, trials in spent.items() if key not in self.failures}

    def _circuit_scores(self, spec: Screening) -> dict[str, Any]:
        """Once asked for, they stay with a configuration. They are cheap, so other code simply recomputes them."""
        folder = self.store.trials(spec)
        stored = folder.record("circuit", CircuitRecord)
        if not (spec.model.has_circuit and (stored or self.sweep.circuit_scores)):
            return {}
        if stored is None or stored.edition != edition() or self.sweep.force:
            scores = circuit_scores(spec.model, self.sweep.size, spec.seed)
            stored = CircuitRecord(scores=scores, edition=edition())
            folder.save("circuit", stored)
        return stored.scores.model_dump()

    def _with_ridge(self, scores: dict[str, Scored]) -> dict[str, Scored]:
        job = replace(self.sweep.ridge_job, specs=[spec for spec in self.sweep.ridge_job.specs if spec.id in scores])
        values, failures = job.scores(
            self.store, self.sweep.force, lambda job: self.launch(job.pieces(self.pieces), "Ridge scores")
        )
        self.failures |= failures
        found = {key: {"ridge": value, "ridge_data": job.data} for key, value in values.items()}
        return {key: each.model_copy(update=found.get(key)) for key, each in scores.items()}

    def _score(self, group: list[Screening], spent: dict[str, int]) -> dict[str, Scored]:
        shared, found = min(spent[spec.id] for spec in group), {}
        for spec in group:
            tables = self.sweep.trials_of(spec).tables(spent[spec.id])
            found[spec.id] = asdict(score(tables, spec.probe.n_bits))
            if shared < len(tables):
                found[spec.id]["exp"] = expressivity(tables[:shared])
        leader = max(group, key=lambda spec: (spent[spec.id], found[spec.id]["auc"]))
        best = self._complexities(leader, spent[leader.id])
        return {
            spec.id: Scored(
                **found[spec.id],
                **self.sweep.costs[spec.id]._asdict(),
                **self._circuit_scores(spec),
                exp_trials=shared,
                requested_trials=self.sweep.trials,
                ties_leader=ties(self._complexities(spec, spent[spec.id]), best, len(group)),
            )
            for spec in group
        }

    def run(self, device: str) -> SweepRecord:
        sweeps = self.store.folder(self.sweep.task, "sweeps")
        record = self.sweep.blank_record(device)
        if sweeps.record(self.sweep.id, SweepRecord) is None:
            sweeps.save(self.sweep.id, record)
        for spec in self.sweep.specs:
            folder = self.store.trials(spec)
            folder.remove("failure.json")
            folder.drop_damaged()
            if self.sweep.force or folder.record("record", ProbeRecord) is None:
                folder.save("record", ProbeRecord(spec=spec, device=device))
        spent = self._spend()
        finished, scores = [spec for spec in self.sweep.specs if spec.id in spent], dict[str, Scored]()
        for group in comparable(finished, lambda spec: spec):
            scores |= self._score(group, spent)
        if self.sweep.ridge:
            scores = self._with_ridge(scores)
        for spec in finished if self.sweep.force else ():
            self.store.trials(spec).take_again(spent[spec.id])
        record = record.model_copy(update={"complete": bool(spent), "scores": scores, "failures": self.failures})
        sweeps.save(self.sweep.id, record)
        return record
