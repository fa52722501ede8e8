"""From Python's keyword arguments to a request."""

import os
from collections.abc import Mapping
from typing import Any

from qbet_cli.errors import QbetError
from qbet_cli.study.request import Axes, Request

_RENAMED = {"from_": "from", "launcher": "hydra/launcher"}


def _dotted(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """`probe={"readout": "mean"}` is `probe.readout="mean"`."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping):
            flat |= _dotted(value, f"{prefix}{key}.")
        else:
            flat[_RENAMED.get(prefix + key, prefix + key)] = value
    return flat


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays, paths, tuples and ranges as Hydra would give them."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple | range):
        return [_plain(each) for each in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _takes_a_list(request: Request, key: str) -> bool:
    """Whether a list is one value of this setting, as for `betas`, and not an axis to sweep."""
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
    request = Request(axes, hydra, multirun, frozenset(settings.keys() - own.keys()))
    for key, value in settings.items():
        if isinstance(value, list) and not (value and isinstance(value[0], list)) and _takes_a_list(request, key):
            axes[key] = [value]
        elif value == []:
            raise QbetError(f"{key}=[] has no value to sweep.")
    return request
