import json
from pathlib import Path

import numpy as np
import pennylane as qml
import pytest
import torch
from helpers import point, table
from qiskit import qasm3
from qiskit.quantum_info import Pauli, Statevector
from safetensors.numpy import load_file
from sklearn.metrics import log_loss

from qbet_cli import load_model
from qbet_cli.quantum.backends.native import Native
from qbet_cli.quantum.preparation import preparation_angles
from qbet_cli.tasks.xor import data


def load(overrides):
    return data.load(point(f"task=xor {overrides}").options, None).arrays


def test_data_sets():
    a, b, c = load("dataset=a"), load(""), load("dataset=C threshold=0.3")
    assert a["train_labels"].tolist() == a["test_labels"].tolist() == [0, 1, 1, 0]
    random = np.random.default_rng(42)
    points = np.concatenate([random.normal(corner, 0.1, (100, 2)) for corner in ((0, 0), (0, 1), (1, 0), (1, 1))])
    np.testing.assert_allclose(b["test_points"], points[np.random.default_rng(42).permutation(400)[320:]], atol=1e-6)
    assert (b["train_labels"] == (b["train_points"] > 0.5).sum(1) % 2).all()
    assert (c["train_labels"] == (c["train_points"] > 0.3).sum(1) % 2).all()
    assert len(c["train_labels"]) == 800


def test_the_main_comparison(qbet):
    qbet("train task=xor shots=null -m")
    qbet("train task=xor shots=1024 seeds=1")
    rows = table("train", "xor")
    by = rows.groupby("label")
    assert by.parameters.first().to_dict() == {
        "logistic": 3,
        "mlp h=4": 17,
        "vqc L=1": 6,
        "vqc L=2": 12,
        "vqc L=2 (1024 shots)": 12,
    }
    assert by.test_accuracy.min()["vqc L=2"] == by.test_accuracy.min()["vqc L=2 (1024 shots)"] == 100
    assert by.train_accuracy.min()["mlp h=4"] == by.test_accuracy.max()["mlp h=4"] == 100
    assert by.test_accuracy.min()["mlp h=4"] >= 98.75  # A quarter of all seeds miss one outlying point.
    assert by.test_loss.mean()["vqc L=1"] == pytest.approx(np.log(2), abs=0.01)
    assert by.test_mse.mean()["vqc L=2"] == pytest.approx(0.0185, abs=0.001)

    row, test = rows.query("label == 'vqc L=2'").iloc[0], load("")
    model = load_model(row.id)

    @qml.qnode(qml.device("default.qubit", wires=2))
    def circuit(x, layers):
        qml.AngleEmbedding(np.pi * x, range(2))
        for layer in layers:
            qml.Rot(*layer[0], 0)
            qml.Rot(*layer[1], 1)
            qml.CNOT([0, 1])
        return qml.expval(qml.Z(0))

    z = circuit(test["test_points"], model.network.angles.detach().numpy().reshape(2, 2, 3))
    assert log_loss(test["test_labels"], (1 - z) / 2) == pytest.approx(row.test_loss, abs=1e-5)


def test_every_study_reaches_the_report(qbet):
    quick = "epochs=2 seeds=2"
    qbet("screen task=xor trials=50 -m")
    qbet(f"train top_k=1 controls=0 {quick}")
    for experiment in (
        "noise sigma=0.1,0.2",
        "size per_cluster=25",
        "shots",
        "width",
        "threshold threshold=0.3,0.5",
        "clean",
    ):
        qbet(f"train experiment={experiment} {quick}")
    qbet("evaluate shots=64")
    qbet("report")
    names = {path.stem.removeprefix("xor-study-").split("_")[0] for path in Path("outputs/report").glob("xor-study-*")}
    assert names == {
        "circuits",
        "performance",
        "cost",
        "all",
        "data",
        "surfaces",
        "learning",
        "robustness",
        "seeds",
        "width",
        "threshold",
        "loss",
        "deviation",
    }


@pytest.mark.parametrize("overrides", ["task=xor", "qsam=v4 width=8", "qsam=canonical width=8 measurement=probs"])
def test_exported_circuits_run_in_qiskit(qbet, overrides):
    qbet(f"train {overrides} epochs=1 seeds=1")
    qbet("export out=winner")
    assert "already holds" in qbet("export out=winner", 1)
    config, weights = (json.loads(Path("winner/config.json").read_text()), load_file("winner/weights.safetensors"))
    network = load_model(config["id"]).network
    assert weights.keys() == dict(network.named_parameters()).keys()
    assert config["circuits"]
    for file, observables in config["circuits"].items():
        path, _, role = file.removesuffix(".qasm").rpartition(".")
        circuit, angles = (
            network.get_submodule(path).circuits[role],
            torch.from_numpy(weights[file.removesuffix(".qasm")]),
        )
        x = np.random.default_rng(0).normal(size=circuit.inputs)
        loaded = qasm3.loads(Path("winner", file).read_text())
        state = Statevector(
            loaded.assign_parameters(preparation_angles(x, 3) if circuit.amplitude else x)
        ).reverse_qargs()
        found = (
            state.probabilities()
            if observables == "probabilities"
            else [state.expectation_value(Pauli(each)) for each in observables]
        )
        expected = Native().run_rows((circuit,), torch.tensor(x[None, None]).float(), [angles[None]])[0]
        np.testing.assert_allclose(found, expected.ravel(), atol=1e-5)
