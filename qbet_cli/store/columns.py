"""Results as flat columns, under the names that users type, and the filters that they type against them."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from qbet_cli.config.identity import Identity, Run, Screening
from qbet_cli.config.labels import as_typed
from qbet_cli.config.model import design_settings
from qbet_cli.config.specs import Backend
from qbet_cli.store.rows import ScreenRow, StoredRun

Columns = dict[str, Any]  # one line of a table, on its way to a file or a filter
Filters = Mapping[str, Sequence[Any]]  # the values that each column may have

PROBE = ("n_bits", "probe.readout", "probe.input", "probe.values")
BACKEND = ("backend", "shots", "backend.device", "backend.optimization_level")


def cell(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return json.dumps([int(each) if isinstance(each, float) and each.is_integer() else each for each in value])
    return json.dumps(value) if isinstance(value, dict) else value


def _definitions(spec: Identity) -> str:
    """What the names of its parts do not show."""
    words = []
    for group, part in spec.model.parts.items():
        words += [f"{group}.{name}={value}" for name, value in part.options.items()]
        if part.digest:
            words.append(f"{group}.file={part.digest}")
    return " ".join(words)


def columns(spec: Identity) -> Columns:
    row: Columns = {"id": spec.id, "config": spec.model.id, "label": spec.label, "task": spec.task}
    row |= spec.model.columns() | {"definitions": _definitions(spec)}
    row |= zip(BACKEND, spec.backend.fields().values(), strict=True)
    row |= {"seed": spec.seed, "numerics": spec.numerics}
    if isinstance(spec, Screening):
        row = {name: value for name, value in row.items() if name not in spec.model.training_only}
        row |= zip(PROBE, spec.probe.fields().values(), strict=False)
    if isinstance(spec, Run):
        row |= spec.recipe.fields() if spec.model.takes_steps else dict.fromkeys(spec.recipe.fields())
        row |= spec.options | {"data_id": spec.data}
    return {name: cell(value) for name, value in row.items()}


def screen_columns(row: ScreenRow) -> Columns:
    state = {"status": "outdated" if row.outdated else "done", "cause": row.outdated}
    return columns(row.spec) | row.scores.model_dump() | {"hybrid": row.hybrid, "race": row.race} | state


def train_columns(run: StoredRun) -> Columns:
    row = columns(run.spec) | {"hybrid": run.hybrid, "status": "outdated" if run.outdated else run.status}
    measured = dict.fromkeys(("parameters", "attention_params", "seconds", "device", "tuned"))
    if run.status == "done":
        measured = run.result.metrics | {name: getattr(run.result, name) for name in measured}
    return row | measured | {"cause": run.outdated or run.cause}


def matches(row: Columns, filters: Filters) -> bool:
    """A filter on a column that the row lacks passes it, unless it asks for a kind of design."""
    for name, values in filters.items():
        applies = name in row or name.partition(".")[0] in design_settings()
        is_preset = name == "architecture" and row.get("preset") in values
        if applies and not is_preset and row.get(name) not in [cell(value) for value in values]:
            return False
    return True


def typed(filters: Filters) -> str:
    return " ".join(f"{name}={','.join(map(as_typed, values))}" for name, values in filters.items())


def grouped[T](items: Iterable[T], spec_of: Callable[[T], Identity], key: Callable[[T], Any]) -> list[list[T]]:
    """Items that agree on `key` and on their backend. A model that no backend runs joins every backend's group."""
    agreeing: dict[Any, list[T]] = {}
    for item in items:
        agreeing.setdefault(key(item), []).append(item)
    groups = []
    for members in agreeing.values():
        backends = [spec_of(item).backend if spec_of(item).model.has_circuit else None for item in members]
        used: list[Backend | None] = [each for each in dict.fromkeys(backends) if each]
        for backend in used or [None]:
            groups.append([item for item, own in zip(members, backends, strict=True) if own in (backend, None)])
    return groups


def comparable[T](items: Iterable[T], spec_of: Callable[[T], Screening]) -> list[list[T]]:
    """Groups whose AUCs can be ranked together: the same probe, seed and backend."""
    return grouped(items, spec_of, lambda item: (spec_of(item).probe, spec_of(item).seed))


def varying(specs: Sequence[Run], labels: Mapping[str, str]) -> list[str]:
    """The training settings on which runs with the same label differ, which a table must then show."""
    rows = [(labels[spec.id], columns(spec)) for spec in specs]
    names = dict.fromkeys(name for spec in specs for name in (*spec.recipe.fields(), *spec.options))
    different = len({label for label, _ in rows})

    def varies(name: str) -> bool:
        return len({(label, row.get(name)) for label, row in rows}) > different

    return [name for name in names if varies(name)] or [name for name in ["data_id"] if varies(name)]


def described(specs: Sequence[Identity], names: Iterable[str]) -> str:
    """A group's settings as a user would type them."""
    row = columns(next((spec for spec in specs if spec.model.has_circuit), specs[0]))
    return " ".join(f"{name}={as_typed(row[name])}" for name in names if row.get(name) is not None)
