"""A sweep of one task: what is asked for, and how much of it is stored. `filling` runs it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from qbet_cli.config.edition import edition
from qbet_cli.config.identity import Screening
from qbet_cli.config.specs import InputSize, digest
from qbet_cli.errors import QbetError
from qbet_cli.quantum.backends import check_installed
from qbet_cli.screening.ridge_job import RidgeJob, ridge_job
from qbet_cli.store.records import CircuitRecord, ProbeRecord, SweepRecord
from qbet_cli.store.results import Store
from qbet_cli.store.trials import Trials
from qbet_cli.tasks import TaskOptions, kind_of

if TYPE_CHECKING:
    from qbet_cli.screening.costs import Costs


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
        from qbet_cli.screening.costs import costs_of

        return {spec.id: costs_of(spec, self.size) for spec in self.specs}

    @cached_property
    def ridge_job(self) -> RidgeJob:
        return ridge_job(self.specs, self.kind, self.options.stored(), self.data_path)

    def trials_of(self, spec: Screening) -> Trials:
        return self.store.trials(spec).again() if self.force else self.store.trials(spec)

    def missing(self, specs: Sequence[Screening], trials: int) -> dict[str, list[range]]:
        return {spec.id: self.trials_of(spec).missing(trials) for spec in specs}

    def _is_whole(self, spec: Screening, record: SweepRecord) -> bool:
        folder, scores = self.store.trials(spec), record.scores.get(spec.id)
        if scores is None or spec.model.has_own_code or folder.record("record", ProbeRecord) is None:
            return False
        wants_circuit = spec.model.has_circuit and (self.circuit_scores or folder.record("circuit", CircuitRecord))
        return not (folder.missing(scores.trials) or (wants_circuit and scores.expressibility is None))

    @cached_property
    def finished(self) -> SweepRecord | None:
        """Its record, if this edition of the code has scored all of it. Then PyTorch need not be loaded."""
        record = self.store.folder(self.task, "sweeps").record(self.id, SweepRecord)
        if self.force or record is None or record.edition != edition() or record.failures:
            return None
        same = (record.specs, record.options, record.size) == (self.specs, self.options.stored(), self.size)
        whole = same and all(self._is_whole(spec, record) for spec in self.specs)
        return record if whole and not self.store.damage else None

    def blank_record(self, device: str) -> SweepRecord:
        return SweepRecord(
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
            edition=edition(),
            size=self.size,
        )
