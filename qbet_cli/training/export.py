"""A trained model as files that need no qbet: weights, config and circuits."""

import json
from contextlib import suppress
from pathlib import Path

import safetensors.numpy

from qbet_cli.models.building import circuits_of
from qbet_cli.quantum.qasm import to_qasm
from qbet_cli.store.files import Arrays, replacing, replacing_folder
from qbet_cli.store.records import RunResult
from qbet_cli.training.trained import restored

CONFIG, WEIGHTS = "config.json", "weights.safetensors"


def _contents(result: RunResult, weights: Arrays) -> dict[str, bytes]:
    files, outputs = {WEIGHTS: safetensors.numpy.save({k: v.copy(order="C") for k, v in weights.items()})}, {}
    for name, circuit in circuits_of(restored(result, weights)).items():
        files[f"{name}.qasm"] = to_qasm(circuit, weights[name].tolist()).encode()
        outputs[f"{name}.qasm"] = circuit.paulis or "probabilities"
    config = {
        "id": result.spec.id,
        "spec": result.spec.plain(),
        "facts": result.facts,
        "metrics": result.metrics,
        "versions": result.versions,
        "circuits": outputs,
    }
    return files | {CONFIG: json.dumps(config, indent=1).encode()}


def _earlier_export(folder: Path) -> set[str]:
    """The names of the files that an export wrote there."""
    circuits = []
    with suppress(OSError, ValueError, KeyError, TypeError):
        circuits = [Path(name).name for name in json.loads((folder / CONFIG).read_bytes())["circuits"]]
    return {CONFIG, WEIGHTS, *circuits, *(path.name for path in folder.glob("*.attention.*.qasm"))}


def export(result: RunResult, weights: Arrays, folder: Path) -> list[Path]:
    """Replaces an earlier export whole, or not at all. The user's own files there are kept."""
    contents, earlier, folder = _contents(result, weights), _earlier_export(folder), folder.resolve()
    others = [path for path in folder.glob("*") if path.name not in earlier]
    in_use = others or Path.cwd().is_relative_to(folder)  # Then the folder itself must stay.
    with replacing_folder(folder / ".export" if in_use else folder) as fresh:
        for name, data in contents.items():
            with replacing(fresh / name) as file:
                file.write(data)
    if in_use:
        # The config goes first and comes last, so that a mixture of two models never has one.
        for name in sorted(earlier, key=lambda name: name != CONFIG):
            (folder / name).unlink(missing_ok=True)
        for name in contents:
            (folder / ".export" / name).replace(folder / name)
        (folder / ".export").rmdir()
    return [folder / name for name in contents]
