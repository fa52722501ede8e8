"""The variational classifier: its presets against PennyLane, and its members against runs made alone."""

from pathlib import Path

import numpy as np
import pennylane as qml
import pytest
import torch
from helpers import drawn, point, table
from qiskit import qasm3
from sklearn.decomposition import PCA
from tables import write_plants

from qbet_cli.models.building import network_for
from qbet_cli.models.problems import Features
from qbet_cli.quantum.backends.native import Native
from qbet_cli.study.request import Request

WIRES = range(3)


def layer(angles, number):
    qml.StronglyEntanglingLayers(angles[number : number + 1], WIRES, ranges=[1 + number % 2])


def reuploading(x, own):
    for number in range(2):
        scaled = own["body.front.weight"][number] * x
        qml.AngleEmbedding(scaled[:3], WIRES, rotation="X")
        qml.AngleEmbedding(scaled[3:], WIRES, rotation="Y")
        layer(own["angles"], number)
    return [qml.expval(qml.Z(wire)) for wire in WIRES]


def dressed(x, own):
    qml.AngleEmbedding(own["body.front.weight"] @ x + own["body.front.bias"], WIRES)
    qml.StronglyEntanglingLayers(own["angles"], WIRES)
    return [qml.expval(qml.Z(wire)) for wire in WIRES]


def iqp(x, own):
    qml.IQPEmbedding(x[:3], WIRES)
    qml.IQPEmbedding(x[3:], WIRES)
    qml.StronglyEntanglingLayers(own["angles"], WIRES)
    return [qml.expval(qml.Z(wire)) for wire in WIRES]


def circuit_centric(x, own):
    qml.AmplitudeEmbedding(torch.cat([x, x.new_ones(1)]), WIRES, pad_with=0.0, normalize=True)
    qml.StronglyEntanglingLayers(own["angles"], WIRES)
    return [qml.expval(qml.Z(0))]


def network(line, features=6):
    model = point(f"task=table {line}").model
    return drawn(network_for(model, Features(features, 3), Native()))


@pytest.mark.parametrize("written", [reuploading, dressed, iqp, circuit_centric])
def test_a_preset_has_pennylanes_outputs_and_gradients(written):
    np.savez("six.npz", x=np.random.default_rng(0).normal(size=(30, 6)), y=np.arange(30) % 3)
    ours = network(f"architecture={written.__name__} data=six.npz qubits=3 reps=2")
    random = torch.Generator().manual_seed(0)
    for parameter in ours.parameters():
        parameter.data = torch.randn(parameter.shape, generator=random)
    x, weights = torch.randn(2, 6, generator=random), torch.randn(2, 3, generator=random)

    leaves = {name: each.detach()[0].double().requires_grad_() for name, each in ours.named_parameters()}
    own = leaves | {"angles": leaves["body.angles"].view(2, 3, 3)}
    node = qml.QNode(written, qml.device("default.qubit", wires=3), interface="torch")
    measured = torch.stack([torch.stack(node(row, own)) for row in x.double()])
    expected = measured @ own["head.weight"].T + own["head.bias"]
    found = ours(x[None])[0]

    torch.testing.assert_close(found, expected.float(), atol=2e-5, rtol=1e-4)
    (found * weights).sum().backward()
    (expected * weights).sum().backward()
    for name, parameter in ours.named_parameters():
        torch.testing.assert_close(parameter.grad[0], leaves[name].grad.float(), atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("front", ["fixed", "scaled", "pca", "dense"])
def test_amplitude_encoding_tells_a_row_from_its_negative(front):
    x = torch.randn(1, 4, 6, generator=torch.Generator().manual_seed(0))
    ours = network(f"front={front} encoding=amplitude qubits=5")
    assert (ours(x) - ours(-x)).abs().amax(2).min() > 1e-4


def test_deep_reuploading_generalises(qbet):
    x = np.random.default_rng(0).normal(size=(200, 8))
    np.savez("linear.npz", x=x, y=x.sum(1) > 0)
    qbet("train task=table data=linear.npz architecture=reuploading reps=6 lr=0.01 seeds=1")
    assert table("train", "table").val_accuracy[0] > 75


def test_the_pca_front_is_scikit_learns():
    x = torch.randn(80, 6, generator=torch.Generator().manual_seed(0)) * torch.arange(1, 7) + 2
    ours = network("front=pca qubits=3")
    ours.observe([x])
    expected = PCA(3).fit_transform(x.double().numpy())
    np.testing.assert_allclose(ours.body.front(x[None])[0], expected / expected[:, 0].std(ddof=1), atol=1e-4)


@pytest.mark.parametrize("features", [1, 10, 255, 256])
def test_the_usual_sweep_suits_the_width_and_stays_within_8_qubits(features):
    np.savez("wide.npz", x=np.random.default_rng(0).normal(size=(20, features)), y=np.arange(20) % 2)
    models = [each.model for each in Request.parse(["task=table", "data=wide.npz"], True).points("space")]
    assert len(models) >= 20
    assert max(model.qubits for model in models) <= 8
    assert ("fixed" in {model.front for model in models}) == (features < 256)


def test_members_that_differ_in_rate_and_seed_equal_runs_made_alone(qbet):
    line = f"train task=table data={write_plants()} front=pca qubits=2 reps=2 epochs=4"
    qbet(f"{line} encoding=angle reupload=false measurement=z lr=0.01,0.1 seeds=2 -m")
    qbet(f"{line} lr=0.1 seed=1 seeds=1 output_dir=alone")
    together, alone = table("train", "table"), table("train", "table", "alone")
    assert together.val_loss.nunique() == 4
    columns = ["val_loss", "test_loss", "train_loss", "test_accuracy"]
    assert together.set_index("id").loc[alone.id, columns].values.tolist() == alone[columns].values.tolist()


def test_a_classifier_is_evaluated_exported_and_ablated(qbet):
    qbet(f"train task=table data={write_plants()} architecture=iqp qubits=2 reps=1 epochs=3 seeds=1")
    assert "pennylane" in qbet("evaluate backend=pennylane examples=4")
    qbet("export out=winner")
    (circuit,) = Path("winner").glob("*.qasm")
    assert qasm3.loads(circuit.read_text()).num_qubits == 2
    qbet("train task=table ablate=all")
    runs = table("train", "table")
    assert set(runs.ablate.dropna()) == {"frozen", "unentangled", "twin"}
    assert runs.val_loss.nunique() == 4


def test_the_classifier_and_the_baselines_take_images(qbet):
    for architecture in ("classifier", "cnn", "logistic_regression"):
        qbet(f"train task=digits architecture={architecture} epochs=3 lr=0.03 seeds=1")
    runs = table("train").set_index("architecture").test_accuracy
    assert runs["classifier"] > 40
    assert runs["cnn"] > 80
    assert runs["logistic_regression"] > 94
