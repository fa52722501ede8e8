"""The files of the config groups, and the parts and backends that they describe."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from qbet_cli.config.folders import built_in_folder, options_of, user_folder
from qbet_cli.config.plugins import source_of
from qbet_cli.config.specs import USUAL_SHOTS, Backend, Part, Values, checked
from qbet_cli.errors import QbetError

# Groups whose files describe one part of a model, and set nothing else.
DESIGN_GROUPS = ("qsam", "encoding", "measurement", "ansatz", "init")


@cache
def _parsed(text: str) -> Any:
    """By OmegaConf, which reads 1e-3 as a number, as PyYAML does not."""
    return OmegaConf.to_container(OmegaConf.create(text))


def file_of(group: str, name: object) -> Path:
    built_in, own = (folder / group / f"{name}.yaml" for folder in (built_in_folder(), user_folder()))
    if built_in.is_file() and own.is_file() and own.read_bytes() != built_in.read_bytes():
        raise QbetError(f"{own} has the name of a built-in choice, which cannot be redefined. Rename it.")
    for path in (built_in, own):
        if path.stem == name and path.is_file():
            return path
    raise QbetError(f"There is no {group}={name}. Choose from: {', '.join(options_of(group))}.")


def contents_of(path: Path) -> Values:
    """Its `name` is the file's, unless it says otherwise."""
    try:
        return {"name": path.stem, **_parsed(path.read_text("utf-8-sig"))}
    except (yaml.YAMLError, OmegaConfBaseException, TypeError, UnicodeDecodeError) as error:
        raise QbetError(f"{path} cannot be read as a YAML mapping: {' '.join(str(error).split())}") from error


def group_option(group: str, name: object) -> Values:
    return contents_of(file_of(group, name))


def part_of(group: str, values: Values) -> Part:
    part = checked(Part, values, f"{group}.")
    if part.file:
        source_of(part.file)  # It says so if there is no such file.
    return part


def backend_of(values: Values) -> Backend:
    backend = checked(Backend, values["backend"] | {"shots": values["shots"]}, "backend.")
    return backend.but(shots=backend.shots or USUAL_SHOTS) if backend.name.startswith("ibm") else backend
