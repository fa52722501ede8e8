"""A trained model as files that need no qbet: weights, config and circuits."""

import json
from collections.abc import Iterator
from pathlib import Path

import safetensors.numpy

from qbet_cli.quantum.qasm import to_qasm
from qbet_cli.store.files import replacing, write_text
from qbet_cli.training.trained import Trained


def export(trained: Trained, folder: Path) -> Iterator[Path]:
    """Yields each file that it writes."""
    weights, outputs = trained.store.run(trained.run).needed_arrays("weights"), {}
    with replacing(folder / "weights.safetensors") as file:
        file.write(safetensors.numpy.save(weights))
    yield folder / "weights.safetensors"
    for path, module in trained.network().named_modules():
        for role, circuit in getattr(module, "circuits", {}).items():
            name = f"{path}.{role}".lstrip(".")
            write_text(folder / f"{name}.qasm", to_qasm(circuit, weights[name].tolist()))
            outputs[f"{name}.qasm"] = circuit.paulis or "probabilities"
            yield folder / f"{name}.qasm"
    config = {key: trained.record[key] for key in ("spec", "facts", "metrics", "versions")}
    write_text(folder / "config.json", json.dumps({"id": trained.run.id} | config | {"circuits": outputs}, indent=1))
    yield folder / "config.json"
