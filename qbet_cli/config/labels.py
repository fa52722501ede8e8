"""Labels that tell the designs of one table or figure apart."""

from collections import defaultdict
from collections.abc import Iterable

from qbet_cli.config.identity import Identity
from qbet_cli.config.model import Model


def as_typed(value: object) -> str:
    """A value as a user would type it."""
    if value is None:
        return "null"
    return str(value).lower() if isinstance(value, bool) else str(value).replace(", ", ",")


def _details(model: Model) -> dict[tuple[str, str, object], str]:
    """The settings that its own label leaves out. Each key says among which models the setting is compared.

    A setting that a group's choice brings along, such as `init.options.std`, is compared only
    among the models that made the same choice.
    """
    columns, details = model.columns(), {}
    for name, value in columns.items():
        if value is None or name in ("architecture", "ablate", *model.in_label):
            continue
        group = model.group_of(name.partition(".")[0])
        choice = None if group == name else columns[group]
        details[name, model.architecture, choice] = as_typed(value)
    return details


def labels_of(specs: Iterable[Identity]) -> dict[str, str]:
    """By id: each one's own label, followed by whatever else varies among these models."""
    details = {spec.id: (spec, _details(spec.model)) for spec in specs}
    values = defaultdict(set)
    for spec, own in details.values():
        for key, value in own.items():
            values[key].add(value)
        if spec.model.has_circuit:
            values["backend", "", None].add(spec.backend.name)
    # An option that only some of the models set tells them apart as well.
    for spec, own in details.values():
        columns = spec.model.columns()
        for key in values.keys() - own.keys():
            name, architecture, choice = key
            group = name.partition(".")[0]
            if ".options." in name and (architecture, choice) == (spec.model.architecture, columns.get(group)):
                values[key].add("")
    labels = {}
    for spec, own in details.values():
        words = [spec.label, *(f"{key[0]}={value}" for key, value in own.items() if len(values[key]) > 1)]
        if spec.model.has_circuit and len(values["backend", "", None]) > 1:
            words.append(f"backend={spec.backend.name}")
        labels[spec.id] = " ".join(words)
    return labels
