"""Hydra's part in a command: composing the config files."""

import copy
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import hydra
import yaml
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from qbet_cli.config.folders import built_in_folder, user_folder
from qbet_cli.config.groups import DESIGN_GROUPS, file_of, group_option
from qbet_cli.config.specs import Values
from qbet_cli.errors import QbetError, QbetWarning

# Groups whose files set other settings, so that each choice needs a composition of its own.
COMPOSED_GROUPS = ("task", "experiment", "architecture", "backend")

# Hydra's own settings that qbet does not go by, and what to use instead.
_REPLACED = {
    "hydra.run": "output_dir=",
    "hydra.sweep": "output_dir=",
    "hydra.mode": "-m, or `multirun: true` in a file",
    "hydra.sweeper": "overrides such as reps=1,2 with -m, or `space:` in a file",
    "hydra.searchpath": "--config-dir",
}


def _refuse(setting: str, instead: str) -> QbetError:
    return QbetError(f"qbet does not use {setting}. Use {instead}.")


def check_hydra_override(text: str) -> None:
    key = text.lstrip("+~").partition("=")[0]
    for prefix, instead in _REPLACED.items():
        if f"{key.replace('/', '.')}.".startswith(f"{prefix}."):
            raise _refuse(key, instead)


def _check_hydra_node(config: DictConfig) -> None:
    """A config file can set them as well."""
    node: Any = OmegaConf.to_container(config.hydra)
    changed = {
        "hydra.run.dir": node["run"]["dir"] != "outputs/${now:%Y-%m-%d}/${now:%H-%M-%S}",
        "hydra.sweep.dir": node["sweep"]["dir"] != "multirun/${now:%Y-%m-%d}/${now:%H-%M-%S}",
        "hydra.mode": node["mode"] is not None,
        "hydra.sweeper.params": bool(node["sweeper"].get("params")),
    }
    for setting in (name for name, is_changed in changed.items() if is_changed):
        check_hydra_override(setting)


def quoted(text: object) -> str:
    """As a value in an override, taken to the letter."""
    escaped = re.sub(r"(\\*)\$\{", r"\1\1\\${", str(text))
    return QuotedString(escaped, Quote.single).with_quotes()


@contextmanager
def composed(overrides: list[str]) -> Iterator[DictConfig]:
    """The config with Hydra's own node. Hydra stays initialised inside, for its launchers."""
    if user_folder().is_dir():
        address = QuotedString(f"file://{user_folder()}", Quote.single)  # Hydra fills in no ${...} here.
        overrides = [*overrides, f"hydra.searchpath=[{address.with_quotes()}]"]
    callers = GlobalHydra.instance().hydra  # The calling program may be a Hydra application too.
    GlobalHydra.instance().clear()
    try:
        with hydra.initialize_config_dir(str(built_in_folder()), job_name="qbet", version_base="1.3"):
            try:
                config = hydra.compose("config", overrides, return_hydra_config=True)
            except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
                cause = " ".join(str(error).partition("Config search path")[0].split())
                raise QbetError(f"Cannot compose the config: {cause}") from error
            yield config
    finally:
        GlobalHydra.instance().hydra = callers


def group_overrides(choices: Values) -> list[str]:
    for group, name in choices.items():
        if name is not None or group != "experiment":
            group_option(group, name)  # It names the choices if there is no such file.
    return [f"{group}={quoted(name)}" for group, name in choices.items() if name is not None]


def _warn_of_a_second_main_config() -> None:
    own, built_in = user_folder() / "config.yaml", built_in_folder() / "config.yaml"
    if own.is_file() and own.read_bytes() != built_in.read_bytes():
        message = f"qbet does not read {own}. Put settings in experiment/NAME.yaml there, and add experiment=NAME."
        warnings.warn(message, QbetWarning, stacklevel=1)


def compose_values(choices: Values) -> Values:
    _warn_of_a_second_main_config()
    with composed(group_overrides(choices)) as config:
        _check_hydra_node(config)
        chosen = dict(config.hydra.runtime.choices)
        values: Any = OmegaConf.to_container(config)
    del values["hydra"]
    if "experiment" in values:
        raise QbetError(f"{file_of('experiment', chosen['experiment'])} needs `# @package _global_` as its first line.")
    for group in ("task", "architecture"):
        values.setdefault(group, {})  # Its file may leave the entry out. What that then lacks is named later.
    for group in (*DESIGN_GROUPS, *COMPOSED_GROUPS):
        value = values.get(group)
        if chosen.get(group):
            file_of(group, chosen[group])  # It refuses a user's file with a built-in name.
        if isinstance(value, dict):
            values[group] = {"name": chosen[group]} | value
        elif group in DESIGN_GROUPS and value is not None:  # A file says `qsam: v3`.
            values[group] = copy.deepcopy(group_option(group, value))
        elif value is not None:
            raise QbetError(
                f"A config file sets `{group}: {value}`. Write `- override /{group}: {value}` under defaults."
            )
    return dict.fromkeys(DESIGN_GROUPS) | values  # Hydra leaves out a group whose choice is null.
