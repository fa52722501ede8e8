"""What a user asked for, expanded once into typed configurations."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, Self

from omegaconf import OmegaConf

from qbet_cli.config.groups import DESIGN_GROUPS, group_option
from qbet_cli.config.limits import MAX_SWEEP
from qbet_cli.config.model import model_settings
from qbet_cli.config.plugins import FunctionName
from qbet_cli.config.settings import SETTING_KEYS, Settings
from qbet_cli.config.specs import Values
from qbet_cli.errors import InvalidCombination, QbetError
from qbet_cli.study.composing import COMPOSED_GROUPS, check_hydra_override, compose_values
from qbet_cli.study.overrides import parse_override, with_overrides
from qbet_cli.study.points import Point, model_class_in, point_of, settings_of
from qbet_cli.study.spaces import Axes, grids_of, root

_OUTER = ("task", "experiment", "architecture")  # Each choice of these has a space of its own.
_SWEEPABLE_SETTINGS = ("task", "seed", "data", "trials", "seeds")


def _combinations(axes: Axes) -> Iterator[Values]:
    return (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))


@dataclass(frozen=True)
class Request:
    axes: Axes  # each override's values
    hydra: list[str] = field(default_factory=list)  # Hydra's own overrides, such as the launcher
    multirun: bool = False
    standing: frozenset[str] = frozenset()  # given for a whole study, so a command may have no use for them
    skipped: Counter[str] = field(default_factory=Counter)  # why combinations were left out
    _composed: dict[str, Values] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for text in self.hydra:
            check_hydra_override(text)

    @classmethod
    def parse(cls, overrides: list[str], multirun: bool) -> Self:
        own = [text for text in overrides if text.lstrip("+~").startswith(("hydra.", "hydra/"))]
        return cls(dict(parse_override(text) for text in overrides if text not in own), own, multirun)

    def but(self, **fixed: Any) -> Self:
        return replace(self, axes=self.axes | {key: [value] for key, value in fixed.items()})

    def without(self, keys: Iterable[str]) -> Self:
        dropped = set(keys)
        return replace(self, axes={key: values for key, values in self.axes.items() if root(key) not in dropped})

    def only(self, keys: Iterable[str]) -> Self:
        return self.without({root(key) for key in self.axes} - set(keys))

    def given(self, key: str) -> Any:
        """What was typed for a setting, or None."""
        return self.axes.get(key, [None])[0]

    def typed_here(self, keys: Iterable[str]) -> list[str]:
        """Those of the keys that were given to this command itself."""
        return [key for key in keys if key in self.axes and key not in self.standing]

    def values(self, overrides: Values | None = None) -> Values:
        """The settings under these overrides; by default, those of the first combination."""
        if overrides is None:
            overrides = {key: values[0] for key, values in self.axes.items()}
        choices = {group: overrides[group] for group in COMPOSED_GROUPS if group in overrides}
        others = {key: value for key, value in overrides.items() if key not in choices}
        function = choices.pop("architecture") if isinstance(choices.get("architecture"), FunctionName) else None
        if repr(choices) not in self._composed:
            self._composed[repr(choices)] = compose_values(choices)
        base = self._composed[repr(choices)]
        if function:
            entry = {"name": str(function), "function": str(function), "in_memory": True}
            base = base | {"architecture": entry, "grids": []}
        return with_overrides(base, others)

    def as_yaml(self) -> str:
        return OmegaConf.to_yaml(self.values())

    def settings(self) -> Settings:
        """Of the first combination, and so of all for what cannot be swept."""
        values = self.values()
        for key in (key for key, listed in self.axes.items() if len(listed) > 1):
            if key in SETTING_KEYS and key not in _SWEEPABLE_SETTINGS:
                raise QbetError(f"{key} takes one value.")
            if not (self.multirun or values["multirun"]):
                raise QbetError(f"{key} has several values. Add -m to sweep them, or multirun=True in Python.")
        return settings_of(values)

    def steering(self) -> Settings:
        """The settings of a command that finds its task in stored results, whose options are not known yet."""
        return self.only([*SETTING_KEYS, "experiment"]).settings()

    def named_task(self) -> str | None:
        """The task that was typed, or that an experiment sets."""
        name = self.steering().task.name
        if "task" in self.axes:
            return name
        by_default = self.without(["experiment"]).steering().task.name
        return name if name != by_default else None

    def _grids(self, spaces: tuple[str, ...]) -> Iterator[Axes]:
        for choice in _combinations({key: self.axes[key] for key in _OUTER if key in self.axes}):
            base, grids = self.values(choice), [Axes()]
            if spaces and (self.multirun or base["multirun"]):
                first = {key: values[0] for key, values in self.axes.items() if root(key) not in model_settings()}
                grids = grids_of(self.values(first | choice), spaces)
            for axes in grids:
                yield axes | self.axes | {key: [value] for key, value in choice.items()}

    def combinations(self, *spaces: str) -> Iterator[Values]:
        """The settings of each combination of the overrides and, in a sweep, of these spaces of the task."""
        grids = list(self._grids(spaces))
        size = sum(math.prod(map(len, axes.values())) for axes in grids)
        if size > MAX_SWEEP:
            raise QbetError(
                f"This sweep has {size:,} or more combinations, and the limit is {MAX_SWEEP:,}. Narrow an axis."
            )
        for group in DESIGN_GROUPS:
            for name in {name for axes in grids for name in axes.get(group, []) if name is not None}:
                group_option(group, name)
        for axes in grids:
            for overrides in _combinations(axes):
                yield from self._variants(self.values(overrides), bool(spaces))

    def _variants(self, values: Values, sweeps_spaces: bool) -> list[Values]:
        """A sweep tries each value measurement that a variant lists, unless one is named."""
        swept = sweeps_spaces and (self.multirun or values["multirun"]) and not values["measurement"]
        names = values["qsam"].get("measurements") if swept and "qsam" in model_class_in(values).reads else None
        return [values | {"measurement": {"name": name}} for name in names] if names else [values]

    def points(self, *spaces: str) -> list[Point]:
        """The valid ones of those combinations."""
        self.settings()
        points, invalid = [], Counter[str]()
        for values in self.combinations(*spaces):
            try:
                points.append(point_of(values))
            except InvalidCombination as error:
                invalid[str(error)] += 1
        # A circuit's setting that fits no hybrid is a mistake, even though the classical model is left.
        lost = self.typed_here(["encoding", "qubits"]) and not any(point.model.has_circuit for point in points)
        if invalid and (not points or lost):
            raise QbetError("\n".join(list(invalid)[:3]))
        self._refuse_unread(points)
        self.skipped.update({f"invalid: {reason}": count for reason, count in invalid.items()})
        return points

    def _refuse_unread(self, points: list[Point]) -> None:
        read = {"architecture", *(name for point in points for name in point.model.reads)}
        for key in self.typed_here(self.axes):
            if root(key) in model_settings() - read:
                names = ", ".join(dict.fromkeys(point.model.columns()["architecture"] for point in points))
                raise QbetError(
                    f"{key} is not a setting of architecture={names}, which has: {', '.join(sorted(read))}."
                )

    def note_duplicates(self, count: int) -> None:
        if count:
            self.skipped["duplicate: they differ only in settings that their model does not use."] += count
