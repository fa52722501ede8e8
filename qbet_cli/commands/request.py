"""What a user typed, expanded once into typed configurations."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any, Self

from omegaconf import OmegaConf

from qbet_cli.commands.composing import COMPOSED_GROUPS, compose_values, parse_override, with_overrides
from qbet_cli.config import design
from qbet_cli.config.design import DESIGN_GROUPS, MODEL_KEYS, InvalidCombination, Values
from qbet_cli.config.limits import MAX_SWEEP
from qbet_cli.config.settings import Point, Settings, checked
from qbet_cli.config.specs import Recipe
from qbet_cli.errors import QbetError
from qbet_cli.tasks import kind_of

Axes = dict[str, list[Any]]

SETTING_KEYS = [each.alias or name for name, each in Settings.model_fields.items()]
_KNOWN = {
    *SETTING_KEYS,
    *MODEL_KEYS,
    *Recipe.model_fields,
    "probe",
    "n_bits",
    "backend",
    "shots",
    "space",
    "screen_space",
    "multirun",
}
_SWEEPABLE_SETTINGS = ("task", "seed", "data", "trials", "seeds")


def _flattened(space: Mapping[str, Any], prefix: str = "") -> Axes:
    axes: Axes = {}
    for key, value in space.items():
        if isinstance(value, dict):
            axes |= _flattened(value, f"{prefix}{key}.")
        elif value is not None:
            axes[prefix + key] = value if isinstance(value, list) else [value]
    return axes


def _combinations(axes: Axes) -> Iterator[Values]:
    return (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))


def _settings(values: Values) -> Settings:
    settings = checked(Settings, {key: values[key] for key in SETTING_KEYS})
    return settings.but(data=str(Path(settings.data).expanduser().absolute())) if settings.data else settings


def _point(values: Values) -> Point:
    settings = _settings(values)
    kind, model = kind_of(settings.task.kind), design.model_of(values)
    if model.architecture not in kind.architectures:
        raise InvalidCombination(f"task={settings.task.name} takes architecture={', '.join(kind.architectures)}.")
    recipe = checked(Recipe, {key: values[key] for key in Recipe.model_fields})
    options = checked(kind.options, {key: value for key, value in values.items() if key not in _KNOWN})
    return Point(settings, model, design.probe_of(values, model), design.backend_of(values), recipe, options)


@dataclass(frozen=True)
class Request:
    axes: Axes  # each override's values
    hydra: list[str]  # Hydra's own overrides, such as the launcher
    multirun: bool
    skipped: Counter[str] = field(default_factory=Counter)  # why combinations were left out
    _composed: dict[str, Values] = field(default_factory=dict)

    @classmethod
    def parse(cls, overrides: list[str], multirun: bool) -> Self:
        own = [text for text in overrides if text.lstrip("+~").startswith(("hydra.", "hydra/"))]
        return cls(dict(parse_override(text) for text in overrides if text not in own), own, multirun)

    def but(self, drop: tuple[str, ...] = (), **fixed: Any) -> Self:
        kept = {key: values for key, values in self.axes.items() if key.partition(".")[0] not in drop}
        return replace(self, axes=kept | {key: [value] for key, value in fixed.items()})

    def given(self, key: str) -> Any:
        """What was typed for a setting, or None."""
        return self.axes.get(key, [None])[0]

    def _values(self, overrides: Values) -> Values:
        choices = {group: overrides[group] for group in COMPOSED_GROUPS if group in overrides}
        if repr(choices) not in self._composed:
            self._composed[repr(choices)] = compose_values(choices)
        return with_overrides(self._composed[repr(choices)], {k: v for k, v in overrides.items() if k not in choices})

    def _first(self) -> Values:
        return self._values({key: values[0] for key, values in self.axes.items()})

    def as_yaml(self) -> str:
        """The first combination."""
        return OmegaConf.to_yaml(self._first())

    def settings(self) -> Settings:
        """Of the first combination, and so of all for what cannot be swept."""
        values = self._first()
        for key in (key for key, listed in self.axes.items() if len(listed) > 1):
            if key in SETTING_KEYS and key not in _SWEEPABLE_SETTINGS:
                raise QbetError(f"{key} takes one value.")
            if not (self.multirun or values["multirun"]):
                raise QbetError(f"{key} has several values. Add -m to sweep them.")
        return _settings(values)

    def steering(self) -> Settings:
        """The settings of a command that finds its task in stored results, whose options are not known yet."""
        return replace(self, axes={k: v for k, v in self.axes.items() if k in (*SETTING_KEYS, "experiment")}).settings()

    def named_task(self) -> str | None:
        """The task that was typed, or that an experiment sets."""
        name = self.steering().task.name
        by_default = self.but(drop=("experiment", "task")).steering().task.name
        return name if "task" in self.axes or name != by_default else None

    def _grids(self, spaces: tuple[str, ...]) -> Iterator[Axes]:
        outer: Axes = {key: self.axes[key] for key in ("task", "experiment") if key in self.axes}
        for choice in _combinations(outer):
            base, axes = self._values(choice), Axes()
            for space in spaces if self.multirun or base["multirun"] else ():
                axes |= _flattened(base[space])
            yield axes | self.axes | {key: [value] for key, value in choice.items()}

    def points(self, *spaces: str) -> list[Point]:
        """Every valid combination of the overrides and, in a sweep, of these spaces of the task."""
        self.settings()
        grids = list(self._grids(spaces))
        if (size := sum(math.prod(map(len, axes.values())) for axes in grids)) > MAX_SWEEP:
            raise QbetError(
                f"This sweep has {size:,} or more combinations, and the limit is {MAX_SWEEP:,}. Narrow an axis."
            )
        for group in DESIGN_GROUPS:
            for name in {name for axes in grids for name in axes.get(group, []) if name is not None}:
                design.group_option(group, name)
        points, invalid = [], Counter[str]()
        for overrides in (each for axes in grids for each in _combinations(axes)):
            values = self._values(overrides)
            swept = spaces and (self.multirun or values["multirun"]) and not values.get("measurement")
            for name in (swept and values["qsam"].get("measurements")) or [None]:
                try:
                    points.append(_point(values | {"measurement": {"name": name}} if name else values))
                except InvalidCombination as error:
                    invalid[str(error)] += 1
        # An encoding that fits no hybrid is a mistake, even though the classical model is left.
        lost = "encoding" in self.axes and not any(point.model.has_circuit for point in points)
        if invalid and (not points or lost):
            raise QbetError("\n".join(list(invalid)[:3]))
        self.skipped.update({f"invalid: {reason}": count for reason, count in invalid.items()})
        return points

    def note_duplicates(self, count: int) -> None:
        if count:
            self.skipped["duplicate: they differ only in settings that their model does not use."] += count
