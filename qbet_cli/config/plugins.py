"""Calling the function behind a part, built in or from a Python file in the user's own folder."""

import hashlib
import importlib.util
import os
import sys
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from qbet_cli.config.folders import user_folder
from qbet_cli.config.specs import Part
from qbet_cli.errors import QbetError


def _source(file: str) -> Path:
    """Code runs only from the user's config folder, whatever a stored result or a manifest names."""
    folder = user_folder()
    path = Path(os.path.normpath(folder / file))
    if not (path.is_relative_to(folder) and path.suffix == ".py" and path.is_file()):
        raise QbetError(f"There is no Python file {file} in {folder}. Name its folder with --config-dir.")
    return path


def file_digest(file: str) -> str:
    return hashlib.sha256(_source(file).read_bytes()).hexdigest()[:16]


@cache
def _module(file: str, digest: str) -> ModuleType:
    if file_digest(file) != digest:
        raise QbetError(f"{file} has changed since this result was made. Restore it, or screen and train again.")
    path, name = _source(file), f"qbet_user_{digest}"
    spec = importlib.util.spec_from_loader(name, None)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    module.__file__ = str(path)
    try:
        # From the source: cached bytecode misses an edit that keeps the size within one second.
        exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    except Exception as error:
        raise QbetError(f"{file} cannot be loaded: {type(error).__name__}: {error}") from error
    return module


def call(part: Part, built_in: Mapping[str, Callable[..., Any]], *arguments: Any) -> Any:
    """Call a part's function with `arguments` and the part's options."""
    functions = vars(_module(part.file, part.digest)) if part.file else built_in
    if part.function not in functions:
        where = part.file or f"the built-in ones ({', '.join(built_in)}); a function of your own needs `file:`"
        raise QbetError(f"{part.name}: there is no function {part.function} in {where}.")
    try:
        return functions[part.function](*arguments, **part.options)
    except QbetError:
        raise
    except Exception as error:
        raise QbetError(f"{part.name}: {part.function} raised {type(error).__name__}: {error}") from error
