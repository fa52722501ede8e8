"""The models that were trained on one data set, each at its best recipe on validation, and how they compare."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qbet_cli.config.labels import labels_of
from qbet_cli.report.difference import Gap, between_predictions, between_seeds
from qbet_cli.report.groups import Design
from qbet_cli.store.records import EvaluationRecord
from qbet_cli.store.results import Store
from qbet_cli.store.rows import Seeds, StoredRun, best_first
from qbet_cli.tasks import TaskOptions, measured_on, options_of_run


class Contrast(NamedTuple):
    """Two models on the test set. Without a `gap`, `why_not` says what is lacking."""

    metric: str
    gap: Gap | None = None
    why_not: str = ""


@dataclass(eq=False)
class Standings:
    store: Store
    configurations: list[Seeds]  # at every recipe, ablations included
    evaluations: Sequence[EvaluationRecord] = ()

    @cached_property
    def options(self) -> TaskOptions:
        return options_of_run(self.configurations[0].spec)

    @cached_property
    def _best_recipes(self) -> list[Design]:
        best: dict[str, Seeds] = {}
        for seeds in best_first(self.configurations, self.options.goal):
            best.setdefault(seeds.spec.model.id, seeds)
        labels = labels_of(seeds.spec for seeds in best.values())
        return [Design(seeds, labels[seeds.spec.id]) for seeds in best.values()]

    @cached_property
    def designs(self) -> list[Design]:
        """Best on validation first. No ablations, and nothing with a failed seed."""
        return [each for each in self._best_recipes if not (each.seeds.spec.model.ablate or each.seeds.failures)]

    @property
    def recommended(self) -> StoredRun:
        """The best seed of the best model."""
        return self.designs[0].seeds.best_run(self.options.goal)

    def best(self, hybrid: bool) -> Design | None:
        return next((design for design in self.designs if design.seeds.hybrid == hybrid), None)

    def ablations_of(self, design: Design) -> dict[str, Design]:
        """By kind."""
        found = {}
        for other in self._best_recipes:
            model = other.seeds.spec.model
            if model.ablate and model.but(ablate=None).id == design.config:
                found[model.ablate] = other
        return {kind: found[kind] for kind in design.seeds.spec.model.ablations if kind in found}

    def tries(self, hybrid: bool) -> int:
        """How many designs and recipes one side was chosen from."""
        return sum(each.hybrid == hybrid and not each.spec.model.ablate for each in self.configurations)

    def predictions(self, seeds: Seeds) -> tuple[np.ndarray, np.ndarray] | None:
        """Each seed's class for each test example, and the true classes. None if they are not stored."""
        stored = [self.store.run(run.spec).arrays("arrays") or {} for run in seeds.done]
        if not all("test_predictions" in arrays for arrays in stored):
            return None
        return np.stack([arrays["test_predictions"] for arrays in stored]), stored[0]["test_labels"]

    def contrast(self, first: Seeds, second: Seeds) -> Contrast:
        """Where there are test examples, the interval holds their sampling as well as the seeds' noise."""
        metric = self.options.compared
        if any(len(each.done) < 2 and each.spec.model.seeded for each in (first, second)):
            return Contrast(metric, why_not="one seed shows nothing of the noise between seeds; train with seeds=3")
        if not metric.endswith("accuracy"):
            return Contrast(metric, between_seeds(first.values(metric), second.values(metric)))
        a, b = self.predictions(first), self.predictions(second)
        if a is None or b is None:
            return Contrast(metric, why_not="their predictions are not stored; train them again with force=true")
        labels = a[1]
        classes = labels if metric.endswith("balanced_accuracy") else None
        return Contrast(metric, between_predictions(a[0] == labels, b[0] == labels, classes))


def standings_of(
    store: Store, configurations: list[Seeds], evaluations: Sequence[EvaluationRecord] = ()
) -> list[Standings]:
    """One for each data set and way of measuring, the one that was trained on last first."""
    groups: dict[tuple[object, ...], list[Seeds]] = {}
    for seeds in sorted(configurations, key=lambda each: -max(run.record.written for run in each.runs)):
        groups.setdefault(measured_on(seeds.spec), []).append(seeds)
    return [each for each in (Standings(store, group, evaluations) for group in groups.values()) if each.designs]
