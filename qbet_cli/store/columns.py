"""Specs as flat rows, and the filters that users type against them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from qbet_cli.config.specs import Model, Part, Result, Run, Screening

Row = dict[str, Any]

DESIGN = ("architecture", "qsam", "encoding", "measurement", "init", "reps", "ansatz", "width", "depth")
PROBE = ("n_bits", "probe.readout", "probe.input", "probe.values")
BACKEND = ("backend", "shots", "backend.device", "backend.optimization_level")


def cell(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return json.dumps([int(each) if isinstance(each, float) and each.is_integer() else each for each in value])
    return value


def model_columns(model: Model) -> Row:
    """`definitions` holds what a part's name does not show: its options, and its file's digest."""
    parts = {key: value for key, value in model if isinstance(value, Part)}
    row = dict.fromkeys(DESIGN) | {key: parts[key].name if key in parts else value for key, value in model}
    own = {key: part.options | ({"file": part.digest} if part.file else {}) for key, part in parts.items()}
    row["definitions"] = " ".join(f"{key}.{name}={value}" for key, each in own.items() for name, value in each.items())
    return row


def columns(spec: Result) -> Row:
    row = {"id": spec.id, "config": spec.model.id, "label": spec.label, "task": spec.task, **model_columns(spec.model)}
    row |= dict(zip(BACKEND, dict(spec.backend).values(), strict=True)) | {"seed": spec.seed, "numerics": spec.numerics}
    if isinstance(spec, Screening):
        row |= dict(zip(PROBE, dict(spec.probe).values(), strict=True))
    if isinstance(spec, Run):
        row |= dict(spec.recipe) | spec.options | {"data_id": spec.data}
    return {key: cell(value) for key, value in row.items()}


def matches(row: Mapping[str, Any], filters: Mapping[str, Iterable[Any]]) -> bool:
    """A filter on a column that the row lacks passes it."""
    return all(key not in row or row[key] in [cell(value) for value in values] for key, values in filters.items())


def typed(filters: Mapping[str, Iterable[Any]]) -> str:
    return " ".join(f"{key}={','.join(map(str, values))}" for key, values in filters.items())


def grouped(rows: Iterable[Row], keys: Sequence[str]) -> list[list[Row]]:
    """Rows that agree on `keys` and on their backend. A model without a circuit joins every backend's group."""
    settings: dict[tuple[Any, ...], list[Row]] = {}
    for row in rows:
        settings.setdefault(tuple(row.get(key) for key in keys), []).append(row)
    groups = []
    for members in settings.values():
        backends = [tuple(row[key] for key in BACKEND) if row["qubits"] else () for row in members]
        for backend in [each for each in dict.fromkeys(backends) if each] or [()]:
            groups.append([row for row, own in zip(members, backends, strict=True) if own in (backend, ())])
    return groups


def varying(rows: Sequence[Row], keys: Iterable[str]) -> list[str]:
    """The keys on which rows with the same label differ, which a table must then show."""
    labels = len({row["label"] for row in rows})
    return [key for key in keys if len({(row["label"], row.get(key)) for row in rows}) > labels]


def described(rows: Sequence[Row], keys: Iterable[str]) -> str:
    """A group's settings as a user would type them."""
    row = next((each for each in rows if each["qubits"]), rows[0])
    return " ".join(f"{key}={str(row[key]).replace(' ', '')}" for key in keys if row.get(key) is not None)


def by_rank(row: Row) -> tuple[Any, ...]:
    """Sorts by AUC. In a race, what was dropped early comes after what ran to the end."""
    return row["trials"] < row["requested_trials"], -row["auc"], row["id"]
