"""Calling the function behind a part: built in, from a file in the user's folder, or handed over in Python."""

import hashlib
import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from qbet_cli.config.folders import user_folder
from qbet_cli.config.specs import Part
from qbet_cli.errors import MissingCodeError, QbetError

HANDED_OVER: dict[str, Callable[..., Any]] = {}  # by name, in this process

_loaded: dict[tuple[Path, str], ModuleType] = {}
_neighbours: set[str] = set()  # modules of the user's folder that those files imported


class FunctionName(str):
    """Stands for a function that was handed over, where a setting would name a file."""


def hand_over(function: Callable[..., Any], name: str | None = None) -> FunctionName:
    """Its name becomes part of its results' ids. An edit to it is noticed like one to a file."""
    name = name or getattr(function, "__name__", None)
    if name is None:
        raise QbetError(f"{function!r} has no name to store its results under. Wrap it in a `def`.")
    HANDED_OVER[name] = function
    return FunctionName(name)


def source_of(file: str) -> Path:
    """Code runs only from the user's config folder, whatever a stored result or a manifest names."""
    folder = user_folder()
    path = Path(os.path.normpath(folder / file))
    if not (path.is_relative_to(folder) and path.suffix == ".py" and path.is_file()):
        raise MissingCodeError(f"There is no Python file {file} in {folder}. Name its folder with --config-dir.")
    return path


def file_digest(file: str) -> str:
    return hashlib.sha256(source_of(file).read_bytes()).hexdigest()[:16]


def _executed(path: Path, name: str) -> ModuleType:
    """From the source, since cached bytecode misses an edit that keeps the size within one second."""
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    known, wrote_no_bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.path.append(str(path.parent))
    sys.dont_write_bytecode = True
    try:
        exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    except Exception as error:
        raise MissingCodeError(f"{path.name} cannot be loaded: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(str(path.parent))
        sys.dont_write_bytecode = wrote_no_bytecode
        beside = {each.stem for each in path.parent.iterdir()}
        _neighbours.update(new for new in sys.modules.keys() - known if new.partition(".")[0] in beside)
    return module


def forget_files() -> None:
    """So that the next command in this process sees the user's files as they are then."""
    _loaded.clear()
    while _neighbours:
        sys.modules.pop(_neighbours.pop(), None)


def function_of(part: Part, built_in: Mapping[str, Callable[..., Any]]) -> Callable[..., Any]:
    if part.in_memory:
        if part.function not in HANDED_OVER:
            raise MissingCodeError(
                f"{part.name} was given as a Python function. Give it again: as architecture= to a Study, "
                "or as factory= to load_model."
            )
        return HANDED_OVER[part.function]
    functions = built_in
    if part.file:
        path, digest = source_of(part.file), file_digest(part.file)
        if (path, digest) not in _loaded:
            _loaded[path, digest] = _executed(path, f"qbet_user_{digest}")
        functions = vars(_loaded[path, digest])
    if part.function not in functions:
        where = part.file or f"the built-in ones ({', '.join(built_in)}); a function of your own needs `file:`"
        raise MissingCodeError(f"{part.name}: there is no function {part.function} in {where}.")
    return functions[part.function]


def call_as(part: Part, function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a part's function with `arguments` and the part's options."""
    try:
        return function(*arguments, **part.options)
    except QbetError:
        raise
    except Exception as error:
        raise QbetError(f"{part.name}: {part.function} raised {type(error).__name__}: {error}") from error


def call(part: Part, built_in: Mapping[str, Callable[..., Any]], *arguments: Any) -> Any:
    return call_as(part, function_of(part, built_in), *arguments)
