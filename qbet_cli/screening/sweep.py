"""A sweep of one task: fill in the missing trials, score them, and record the ranking."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch

from qbet_cli.complexity.lz76 import complexities
from qbet_cli.complexity.scores import expressivity, score, ties
from qbet_cli.config.edition import edition
from qbet_cli.config.identity import Screening
from qbet_cli.config.specs import Backend, InputSize, digest
from qbet_cli.errors import QbetError
from qbet_cli.models.building import attention_parameters, hardware_of, is_hybrid
from qbet_cli.models.weights import count_parameters
from qbet_cli.quantum.backends import check_installed
from qbet_cli.screening import racing
from qbet_cli.screening.circuit_scores import circuit_scores
from qbet_cli.screening.ridge import RidgeJob, ridge_job
from qbet_cli.screening.trials import Prober, ScreenJob, jobs_for
from qbet_cli.store.columns import comparable
from qbet_cli.store.records import CircuitRecord, ProbeRecord, Scored, SweepRecord
from qbet_cli.store.results import Store
from qbet_cli.store.trials import Trials
from qbet_cli.tasks import TaskOptions, kind_of

Launch = Callable[[Sequence[ScreenJob | RidgeJob], str], None]


class Costs(NamedTuple):
    attention_params: int
    total_params: int
    circuits: int
    two_qubit_gates: int
    hybrid: bool


def _costs(spec: Screening, size: InputSize) -> Costs:
    prober = Prober(spec.but(backend=Backend()), torch.device("cpu"))
    if spec.model.has_own_code:  # A user's module shows a circuit only by running it.
        with suppress(Exception):  # Its trials will fail too, and say why.
            prober.logits(range(1))
    probe = prober.probe
    hardware = hardware_of(spec.model, size)
    circuits, gates = (hardware.circuits, hardware.two_qubit_gates) if hardware else (0, 0)
    return Costs(attention_parameters(probe), count_parameters(probe), circuits, gates, is_hybrid(probe))


@dataclass
class Sweep:
    store: Store
    kind: str
    specs: list[Screening]
    options: TaskOptions
    data_path: str | None
    trials: int
    race: int | None = None
    name: str | None = None
    circuit_scores: bool = False
    ridge: bool = False
    force: bool = False
    failures: dict[str, str] = field(default_factory=dict)  # by id

    def __post_init__(self) -> None:
        self.task = self.specs[0].task
        named = [sorted(spec.id for spec in self.specs), self.trials, self.race, self.name]
        data = [self.data_path, *(getattr(self.options, name) for name in self.options.inherited)]
        if self.ridge:
            if not kind_of(self.kind).labelled:
                raise QbetError(f"ridge=true needs labels, and task={self.task} has none. Use select=halving to train.")
            named.append(self.ridge_job.name)
        self.id = digest([*named, data] if any(data) else named)
        for name in {spec.backend.name for spec in self.specs}:
            if name == "ibm":
                raise QbetError(
                    "Screening takes millions of circuits, too many for backend=ibm. "
                    "Use backend=ibm_fake, or qbet evaluate."
                )
            check_installed(name)

    @cached_property
    def size(self) -> InputSize:
        return self.options.input_size(self.data_path)

    @cached_property
    def costs(self) -> dict[str, Costs]:
        """Builds every probe, so that a faulty part shows before any work starts."""
        return {spec.id: _costs(spec, self.size) for spec in self.specs}

    @cached_property
    def ridge_job(self) -> RidgeJob:
        return ridge_job(self.specs, self.kind, self.options.stored(), self.data_path)

    def _trials(self, spec: Screening) -> Trials:
        return self.store.trials(spec).again() if self.force else self.store.trials(spec)

    def missing(self, specs: Sequence[Screening], trials: int) -> dict[str, list[range]]:
        return {spec.id: self._trials(spec).missing(trials) for spec in specs}

    def _fill(self, specs: Sequence[Screening], trials: int, launch: Launch, pieces: int) -> list[Screening]:
        """Bring `specs` up to `trials`, and return those that did not fail."""
        jobs = list(jobs_for(specs, self.missing(specs, trials), pieces, self.force))
        launch(jobs, f"{self.task}, to {trials:,} trials")
        for spec in specs if jobs else ():
            if self._trials(spec).missing(trials):
                self.failures[spec.id] = self.store.trials(spec).failure() or "its worker ended early"
        return [spec for spec in specs if spec.id not in self.failures]

    def _complexities(self, spec: Screening, trials: int) -> np.ndarray:
        return complexities(self._trials(spec).tables(trials), 2**spec.probe.n_bits).astype(np.float32)

    def _spend(self, launch: Launch, pieces: int) -> dict[str, int]:
        """Run the trials, and return how many each configuration was given."""
        spent: dict[str, int] = {}
        fields = comparable(self.specs, lambda spec: spec)
        for look in racing.looks(self.trials) if self.race else [self.trials]:
            running = {spec.id: spec for group in fields for spec in group}
            spent |= {spec.id: look for spec in self._fill(list(running.values()), look, launch, pieces)}
            if self.race and look < self.trials:
                for group in fields:
                    values = {spec.id: self._complexities(spec, look) for spec in group if spec.id not in self.failures}
                    group[:] = [running[key] for key in racing.survivors(values, self.race, self.trials)]
        return {key: trials for key, trials in spent.items() if key not in self.failures}

    def _circuit_scores(self, spec: Screening) -> dict[str, Any]:
        """Once asked for, they stay with a configuration. They are cheap, so other code simply recomputes them."""
        folder = self.store.trials(spec)
        stored = folder.record("circuit", CircuitRecord)
        if not (spec.model.has_circuit and (stored or self.circuit_scores)):
            return {}
        if stored is None or stored.edition != edition() or self.force:
            stored = CircuitRecord(scores=circuit_scores(spec.model, self.size, spec.seed), edition=edition())
            folder.save("circuit", stored)
        return stored.scores.model_dump()

    def _with_ridge(self, scores: dict[str, Scored], launch: Launch, pieces: int) -> dict[str, Scored]:
        job = replace(self.ridge_job, specs=[spec for spec in self.ridge_job.specs if spec.id in scores])
        values, failures = job.scores(self.store, launch, pieces, self.force)
        self.failures |= failures
        found = {key: {"ridge": value, "ridge_data": job.data} for key, value in values.items()}
        return {key: each.model_copy(update=found.get(key)) for key, each in scores.items()}

    def _score(self, group: list[Screening], spent: dict[str, int]) -> dict[str, Scored]:
        shared, found = min(spent[spec.id] for spec in group), {}
        for spec in group:
            tables = self._trials(spec).tables(spent[spec.id])
            found[spec.id] = asdict(score(tables, spec.probe.n_bits))
            if shared < len(tables):
                found[spec.id]["exp"] = expressivity(tables[:shared])
        leader = max(group, key=lambda spec: (spent[spec.id], found[spec.id]["auc"]))
        best = self._complexities(leader, spent[leader.id])
        return {
            spec.id: Scored(
                **found[spec.id],
                **self.costs[spec.id]._asdict(),
                **self._circuit_scores(spec),
                exp_trials=shared,
                requested_trials=self.trials,
                ties_leader=ties(self._complexities(spec, spent[spec.id]), best, len(group)),
            )
            for spec in group
        }

    def run(self, launch: Launch, pieces: int, device: str) -> SweepRecord:
        sweeps = self.store.folder(self.task, "sweeps")
        record = SweepRecord(
            id=self.id,
            task=self.task,
            kind=self.kind,
            options=self.options.stored(),
            data_path=self.data_path,
            trials=self.trials,
            race=self.race,
            name=self.name,
            specs=self.specs,
            device=device,
            complete=False,
        )
        if sweeps.record(self.id, SweepRecord) is None:
            sweeps.save(self.id, record)
        for spec in self.specs:
            folder = self.store.trials(spec)
            folder.remove("failure.json")
            folder.drop_damaged()
            if self.force or folder.record("record", ProbeRecord) is None:
                folder.save("record", ProbeRecord(spec=spec, device=device))
        spent = self._spend(launch, pieces)
        finished, scores = [spec for spec in self.specs if spec.id in spent], dict[str, Scored]()
        for group in comparable(finished, lambda spec: spec):
            scores |= self._score(group, spent)
        if self.ridge:
            scores = self._with_ridge(scores, launch, pieces)
        for spec in finished if self.force else ():
            self.store.trials(spec).take_again(spent[spec.id])
        record = record.model_copy(update={"complete": bool(spent), "scores": scores, "failures": self.failures})
        sweeps.save(self.id, record)
        return record
