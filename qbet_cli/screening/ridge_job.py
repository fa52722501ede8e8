"""Computing and storing the ridge scores of some configurations on one data set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from qbet_cli.config.edition import edition
from qbet_cli.config.identity import Screening
from qbet_cli.config.specs import Values, digest
from qbet_cli.errors import cause_of
from qbet_cli.store.records import RidgeRecord
from qbet_cli.store.results import Store
from qbet_cli.tasks.loading import load_data

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class RidgeJob:
    specs: Sequence[Screening]
    kind: str
    options: Values
    data_path: str | None
    data: str  # its digest

    @property
    def size(self) -> int:
        return len(self.specs)

    @property
    def name(self) -> str:
        """Of a configuration's record."""
        return f"ridge-{digest([self.data, self.options])}"

    def __call__(self, store: Store, device: torch.device, advance: Callable[[float], None]) -> None:
        from qbet_cli.screening.ridge import ridge_score

        data = load_data(self.kind, self.options, self.data_path)
        for spec in self.specs:
            try:
                record = RidgeRecord(value=ridge_score(spec, self.kind, self.options, data, device), edition=edition())
            except OSError:
                raise
            except Exception as error:
                record = RidgeRecord(cause=cause_of(error), edition=edition())
            store.trials(spec).save(self.name, record)
            advance(1)

    def _stored(self, store: Store, spec: Screening) -> RidgeRecord | None:
        record = store.trials(spec).record(self.name, RidgeRecord)
        return record if record and record.edition == edition() else None

    def lacking(self, store: Store, force: bool) -> list[Screening]:
        """Of those that can have the score. It is cheap, so other code, and a user's own, simply recompute it."""
        found = []
        for spec in self.specs:
            record = None if force or spec.model.has_own_code else self._stored(store, spec)
            if record is None or record.cause:
                found.append(spec)
        if not found:
            return []

        from qbet_cli.models.building import has_features

        return [spec for spec in found if has_features(spec.model)]

    def scores(
        self, store: Store, force: bool, launch: Callable[[Self], None]
    ) -> tuple[dict[str, float], dict[str, str]]:
        """Each configuration's score, or else the cause of its failure, by id. `launch` runs a job."""
        lacking = self.lacking(store, force)
        if lacking:
            launch(replace(self, specs=lacking))
        records = {spec.id: self._stored(store, spec) for spec in self.specs}
        values = {key: record.value for key, record in records.items() if record and record.value is not None}
        failures = {}
        for spec in (spec for spec in lacking if spec.id not in values):
            record = records[spec.id]
            failures[spec.id] = f"no ridge score: {record.cause if record else 'its worker ended early'}"
        return values, failures

    def pieces(self, count: int) -> list[Self]:
        return [replace(self, specs=self.specs[first::count]) for first in range(min(count, len(self.specs)))]


def ridge_job(specs: Sequence[Screening], kind: str, options: Values, data_path: str | None) -> RidgeJob:
    return RidgeJob(specs, kind, options, data_path, load_data(kind, options, data_path).digest)
