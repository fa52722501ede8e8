"""Screened or trained designs that can be compared, since they share every other setting."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from qbet_cli.complexity.lz76 import complexities
from qbet_cli.config.labels import labels_of
from qbet_cli.store.records import Halving
from qbet_cli.store.results import Store
from qbet_cli.store.rows import ScreenRow, Seeds, best_first
from qbet_cli.tasks import Kind, TaskOptions, options_of_run


@dataclass(eq=False)
class ScreeningGroup:
    store: Store
    rows: list[ScreenRow]  # best AUC first
    settings: str

    @cached_property
    def labels(self) -> dict[str, str]:
        return labels_of(row.spec for row in self.rows)

    @cached_property
    def by_config(self) -> dict[str, ScreenRow]:
        return {row.spec.model.id: row for row in self.rows}

    @cached_property
    def ranks(self) -> dict[str, int]:
        """By config."""
        return {row.spec.model.id: rank for rank, row in enumerate(self.rows, 1)}

    def complexities(self, row: ScreenRow) -> np.ndarray:
        return complexities(self.store.trials(row.spec).tables(row.scores.trials), 2**row.spec.probe.n_bits)


@dataclass(frozen=True)
class Design:
    """A trained configuration, under the label that it has in its table."""

    seeds: Seeds
    label: str
    screened: ScreenRow | None = None

    @property
    def config(self) -> str:
        return self.seeds.spec.model.id

    def score(self, name: str) -> float | None:
        if self.screened is None or (name == "ridge" and self.screened.scores.ridge_data != self.seeds.spec.data):
            return None
        return self.screened.score(name)


@dataclass(eq=False)
class TrainingGroup:
    """Configurations that were trained with one recipe or, by `select`, each at its best rate."""

    kind: Kind
    configurations: list[Seeds]
    settings: str
    screening: ScreeningGroup | None = None
    halving: Halving | None = None
    selected: set[str] = field(default_factory=set)  # configs that are here only for how their pilots turned out
    by_ridge: set[str] = field(default_factory=set)  # configs that are here only for their ridge score

    @cached_property
    def options(self) -> TaskOptions:
        return options_of_run(self.configurations[0].spec)

    @cached_property
    def everything(self) -> list[Design]:
        labels = labels_of(seeds.spec for seeds in self.configurations)
        screened = self.screening.by_config if self.screening else {}
        return [Design(each, labels[each.spec.id], screened.get(each.spec.model.id)) for each in self.configurations]

    @cached_property
    def designs(self) -> list[Design]:
        """Those with a finished seed, best on validation first. No ablations."""
        whole = {design.seeds.spec.id: design for design in self.everything if not design.seeds.spec.model.ablate}
        return [
            whole[seeds.spec.id] for seeds in best_first((each.seeds for each in whole.values()), self.options.goal)
        ]

    def scored_by(self, name: str) -> list[Design]:
        return [design for design in self.designs if design.score(name) is not None]

    def correlated_by(self, name: str) -> list[Design]:
        """Those that a score's correlation may be taken over."""
        left_out = self.selected if name == "ridge" else self.selected | self.by_ridge
        return [design for design in self.scored_by(name) if design.config not in left_out]
