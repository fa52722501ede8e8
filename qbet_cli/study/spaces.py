"""What `-m` sweeps: the task's `space`, over each of the architecture's `grids`."""

from collections.abc import Mapping, Sequence
from typing import Any

from qbet_cli.config.model import model_settings
from qbet_cli.config.specs import Values
from qbet_cli.study.points import model_class_in, options_in, settings_of

Axes = dict[str, list[Any]]


def root(key: str) -> str:
    """`init` for `init.options.std`."""
    return key.partition(".")[0]


def _flattened(space: Mapping[str, Any], prefix: str = "") -> Axes:
    axes: Axes = {}
    for key, value in space.items():
        if isinstance(value, dict):
            axes |= _flattened(value, f"{prefix}{key}.")
        elif value is not None:
            axes[prefix + key] = value if isinstance(value, list) else [value]
    return axes


def grids_of(values: Values, spaces: Sequence[str]) -> list[Axes]:
    shared: Axes = {}
    for space in spaces:
        shared |= _flattened(values[space])
    designs = {root(key) for key in shared} & model_settings()
    if "architecture" not in designs and not designs <= set(model_class_in(values).reads):
        # The task's design axes are those of another architecture.
        shared = {key: listed for key, listed in shared.items() if root(key) not in designs}
    if not values["grids"]:
        return [shared]
    features = options_in(values).input_size(settings_of(values).data).features
    grids = []
    for grid in values["grids"]:
        axes = _flattened(grid)
        if features <= axes.pop("up_to_features", [features])[0]:
            grids.append(axes | shared)
    return grids or [shared]
