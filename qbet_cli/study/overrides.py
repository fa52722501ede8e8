"""Reading overrides, and applying them to composed settings."""

import copy
import csv
from difflib import get_close_matches
from itertools import islice
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, QuotedString
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from qbet_cli.config.folders import options_of
from qbet_cli.config.groups import DESIGN_GROUPS, group_option
from qbet_cli.config.limits import MAX_SWEEP
from qbet_cli.config.specs import Values
from qbet_cli.errors import QbetError
from qbet_cli.study.composing import COMPOSED_GROUPS

# Taken as typed: Hydra's grammar refuses accents in a path, and reads the id 12e345 as a number.
TEXT_KEYS = ("data", "output_dir", "out", "manifest", "name", "model", "from", "column", "target")
LIST_KEYS = ("drop", "baselines")  # Names as typed, with commas between them.


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return value.text if isinstance(value, QuotedString) else value


def parse_override(text: str) -> tuple[str, list[Any]]:
    """A setting's name, and its values: several for a sweep."""
    key, equals, raw = text.partition("=")
    key = key.lstrip("+")
    if not equals or key.startswith("~"):
        raise QbetError(f"Cannot read `{text}`. Settings are typed as name=value.")
    if key in TEXT_KEYS:
        in_quotes = len(raw) > 1 and raw[0] == raw[-1] and raw[0] in "'\""
        raw = raw[1:-1] if in_quotes else raw
        return key, [None if raw in ("null", "") else raw]
    if key in LIST_KEYS:
        listed = "" if raw == "null" else raw[1:-1] if raw[:1] + raw[-1:] == "[]" else raw
        return key, [[name.strip().strip("'") for name in next(csv.reader([listed], skipinitialspace=True), [])]]
    try:
        override = OverridesParser.create().parse_override(text)
        value = override.value()
        if not override.is_sweep_override():
            return key, [_plain(value)]
        if isinstance(value, Glob):
            return key, list(value.filter(list(options_of(key))))
        return key, [_plain(each) for each in islice(override.sweep_iterator(), MAX_SWEEP + 1)]
    except HydraException as error:
        raise QbetError(f"Cannot read the value of {key}. List values with commas and no spaces: {key}=a,b.") from error


def _parent(values: Values, key: str) -> Values:
    """The mapping that holds a dotted setting."""
    node: Any = values
    for step in key.split(".")[:-1]:
        node = node.setdefault(step, {}) if step == "options" else node.get(step)
        if not isinstance(node, dict):
            advice = f" Choose {step}= first." if step in DESIGN_GROUPS else ""
            raise QbetError(f"There is no setting {key}.{advice}")
    return node


def _set(values: Values, key: str, value: Any) -> None:
    *path, last = key.split(".")
    node = _parent(values, key)
    if key in DESIGN_GROUPS:
        left_to_the_model = value is None and key in ("encoding", "measurement")
        node[key] = None if left_to_the_model else copy.deepcopy(group_option(key, value))
    elif isinstance(node.get(last), dict):
        example = next(iter(node[last]), "name")
        raise QbetError(f"{key} is a group of settings. Set one of them, as in {key}.{example}=...")
    elif last in node or path[-1:] == ["options"] or path == ["qsam"]:
        node[last] = value
    else:
        near = get_close_matches(last, [*node, *COMPOSED_GROUPS, *DESIGN_GROUPS], 1)
        hint = f"Did you mean {'.'.join([*path, near[0]])}?" if near else "--cfg job lists the settings."
        raise QbetError(f"There is no setting {key} for task={values['task']['name']}. {hint}")


def _interpolated(values: Values) -> Any:
    if "${" not in repr(values):
        return values
    try:
        return OmegaConf.to_container(OmegaConf.create(values), resolve=True)
    except OmegaConfBaseException as error:
        raise QbetError(f"Cannot fill in a ${{...}}: {str(error).splitlines()[0]}") from error


def with_overrides(base: Values, overrides: Values) -> Values:
    """Set values, and load the design groups' files. This is a thousand times faster than composing."""
    values = copy.deepcopy(base)
    literal = {key: value for key, value in overrides.items() if key in TEXT_KEYS + LIST_KEYS and "${" in str(value)}
    for key in sorted(overrides, key=lambda key: "." in key):  # A group is chosen before its settings are set.
        _set(values, key, None if key in literal else overrides[key])
    return _interpolated(values) | literal
