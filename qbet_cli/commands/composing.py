"""Hydra's part in a command: parsing overrides, and composing the config files."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import islice
from typing import Any

import hydra
import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from qbet_cli.config.design import DESIGN_GROUPS, Values, group_option
from qbet_cli.config.folders import built_in_folder, options_of, user_folder
from qbet_cli.config.limits import MAX_SWEEP
from qbet_cli.errors import QbetError

# Groups whose files set other settings, so that each choice needs a composition of its own.
COMPOSED_GROUPS = ("task", "experiment", "architecture", "backend")
# Taken as typed: Hydra's grammar refuses accents in a path, and reads the id 12e345 as a number.
TEXT_KEYS = ("data", "output_dir", "out", "manifest", "name", "model", "from", "column")


def quoted(text: object) -> str:
    return QuotedString(str(text), Quote.single).with_quotes()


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
        raw = raw[1:-1] if len(raw) > 1 and raw[0] == raw[-1] and raw[0] in "'\"" else raw
        return key, [None if raw in ("null", "") else raw]
    try:
        override = OverridesParser.create().parse_override(text)
        if not override.is_sweep_override():
            return key, [_plain(override.value())]
        if isinstance(pattern := override.value(), Glob):
            return key, list(pattern.filter(list(options_of(key))))
        return key, [_plain(each) for each in islice(override.sweep_iterator(), MAX_SWEEP + 1)]
    except HydraException as error:
        raise QbetError(f"Cannot read the value of {key}. List values with commas and no spaces: {key}=a,b.") from error


@contextmanager
def composed(overrides: list[str]) -> Iterator[DictConfig]:
    """The config with Hydra's own node. Hydra stays initialised inside, for its launchers."""
    if user_folder().is_dir():
        overrides = [*overrides, f"hydra.searchpath=[{quoted(f'file://{user_folder()}')}]"]
    with hydra.initialize_config_dir(str(built_in_folder()), job_name="qbet", version_base="1.3"):
        try:
            config = hydra.compose("config", overrides, return_hydra_config=True)
        except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
            cause = " ".join(str(error).partition("Config search path")[0].split())
            raise QbetError(f"Cannot compose the config: {cause}") from error
        yield config


def group_overrides(choices: Values) -> list[str]:
    for group, name in choices.items():
        if name is not None or group != "experiment":
            group_option(group, name)  # It names the choices if there is no such file.
    return [f"{group}={quoted(name)}" for group, name in choices.items() if name is not None]


def compose_values(choices: Values) -> Values:
    with composed(group_overrides(choices)) as config:
        chosen = config.hydra.runtime.choices
        values: Any = OmegaConf.to_container(config)
    del values["hydra"]
    for group in (*DESIGN_GROUPS, "task"):
        if values.get(group) is not None:
            values[group] = {"name": chosen[group]} | values[group]
    return values


def with_overrides(base: Values, overrides: Values) -> Values:
    """Set values, and load the design groups' files. This is a thousand times faster than composing."""
    values = copy.deepcopy(base)
    for key, value in sorted(overrides.items(), key=lambda pair: "." in pair[0]):
        *path, last = key.split(".")
        node: Any = values
        for step in path:
            node = node.setdefault(step, {}) if step == "options" else node.get(step)
            if not isinstance(node, dict):
                raise QbetError(f"There is no setting {key}." + f" Choose {step}= first." * (step in DESIGN_GROUPS))
        if key in DESIGN_GROUPS:
            node[key] = (
                None
                if value is None and key in ("encoding", "measurement")
                else copy.deepcopy(group_option(key, value))
            )
        elif last in node or path[-1:] == ["options"] or path == ["qsam"]:
            if isinstance(node.get(last), dict):
                raise QbetError(
                    f"{key} is a group of settings. Set one of them, as in {key}.{next(iter(node[last]), 'name')}=..."
                )
            node[last] = value
        else:
            near = get_close_matches(last, [*node, *COMPOSED_GROUPS, *DESIGN_GROUPS], 1)
            hint = f"Did you mean {'.'.join([*path, near[0]])}?" if near else "--cfg job lists the settings."
            raise QbetError(f"There is no setting {key} for task={values['task']['name']}. {hint}")
    if "${" in repr(values):
        try:
            return OmegaConf.to_container(OmegaConf.create(values), resolve=True)  # type: ignore[return-value]
        except OmegaConfBaseException as error:
            raise QbetError(f"Cannot fill in a ${{...}}: {str(error).splitlines()[0]}") from error
    return values
