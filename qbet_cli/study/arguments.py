"""From Python's keyword arguments to a request."""

import os
from collections.abc import Mapping
from typing import Any

from qbet_cli.config.plugins import hand_over
from qbet_cli.errors import QbetError
from qbet_cli.study.overrides import LIST_KEYS
from qbet_cli.study.request import Axes, Request

_RENAMED = {"from_": "from", "launcher": "hydra/launcher", "options": "architecture.options"}


def _dotted(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """`probe={"readout": "mean"}` is `probe.readout="mean"`."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        name = _RENAMED.get(prefix + key, prefix + key)
        if isinstance(value, Mapping):
            flat |= _dotted(value, f"{name}.")
        else:
            flat[name] = value
    return flat


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays, paths, tuples and ranges as Hydra would give them."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple | range):
        return [_plain(each) for each in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _architectures(values: list[Any]) -> list[Any]:
    named = [hand_over(value) if callable(value) else value for value in values]
    if len(set(named)) < len(set(values)):
        raise QbetError("Two of the functions given as architecture= have one name. Give each its own `def`.")
    return named


def _takes_a_list(request: Request, key: str) -> bool:
    """Whether a list is one value of this setting, as for `betas`, and not an axis to sweep."""
    if key in LIST_KEYS:
        return True
    node: Any = request.only(["task", "experiment"]).values()
    for step in key.split("."):
        node = node.get(step) if isinstance(node, dict) else None
    return isinstance(node, list)


def request_of(standing: Mapping[str, Any], given: Mapping[str, Any]) -> Request:
    """`given` are a call's own settings. They replace the `standing` ones of its study."""
    own = _dotted(given)
    settings = {key: _plain(value) for key, value in (_dotted(standing) | own).items()}
    multirun = bool(settings.pop("multirun", False))
    hydra = [f"{key}={settings.pop(key)}" for key in list(settings) if key.startswith(("hydra.", "hydra/"))]
    axes: Axes = {key: value if isinstance(value, list) else [value] for key, value in settings.items()}
    if "architecture" in axes:
        axes["architecture"] = _architectures(axes["architecture"])
    request = Request(axes, hydra, multirun, frozenset(settings.keys() - own.keys()))
    for key, value in settings.items():
        if key in LIST_KEYS and not isinstance(value, list):
            axes[key] = [[] if value is None else [value]]
        elif isinstance(value, list) and not (value and isinstance(value[0], list)) and _takes_a_list(request, key):
            axes[key] = [value]
        elif value == []:
            raise QbetError(f"{key}=[] has no value to sweep.")
    return request
