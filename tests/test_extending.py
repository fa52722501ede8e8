import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pennylane as qml
import pytest
import torch
from helpers import ROOT, table, write_molecules
from torch import nn

from qbet_cli import lz_complexity, screen

QUICK = "width=8 depth=1"


@pytest.fixture
def examples():
    shutil.copytree(ROOT / "docs/examples", ".", dirs_exist_ok=True)


def mlp(*end):
    return nn.Sequential(nn.Linear(5, 8), nn.Dropout(0.5), nn.ReLU(), nn.Linear(8, 1), *end)


def hybrid():
    @qml.qnode(qml.device("default.qubit", wires=2))
    def circuit(inputs, weights):
        qml.AngleEmbedding(inputs, range(2))
        qml.BasicEntanglerLayers(weights, range(2))
        return qml.expval(qml.Z(0))

    return qml.qnn.TorchLayer(circuit, {"weights": (2, 2)})


@pytest.mark.parametrize("init", [None, torch.randn])
def test_screen_is_seeded_and_keeps_its_first_trials(init):
    state = torch.get_rng_state()
    found = screen(mlp, trials=200, seed=3, init=init)
    assert torch.equal(torch.get_rng_state(), state)
    assert found.tables.shape == (200, 32)
    assert found.auc == pytest.approx(55 - lz_complexity(found.tables).mean())
    assert found.exp == len(np.unique(found.tables, axis=0)) / 200
    np.testing.assert_array_equal(screen(mlp, trials=50, seed=3, init=init).tables, found.tables[:50])
    assert not np.array_equal(screen(mlp, trials=200, seed=4, init=init).tables, found.tables)


def test_batching_draws_from_the_same_distribution_as_a_custom_init():
    def normal():
        return mlp().apply(lambda layer: [nn.init.normal_(each) for each in layer.parameters(False)])

    a, b = screen(normal, trials=1500), screen(mlp, trials=6000, init=torch.randn)
    assert abs(a.auc - b.auc) < 4 * a.auc_se < abs(a.auc - screen(mlp, trials=1500).auc)


def test_inputs_are_in_ascending_order():
    def first_bit():
        layer = nn.Linear(3, 1, bias=False)
        layer.weight.data = torch.tensor([[np.random.uniform(1, 2), 0, 0]])
        return layer

    assert screen(first_bit, 3, 5, input_values=(1, -1)).tables.tolist() == [[1, 1, 1, 1, 0, 0, 0, 0]] * 5


@pytest.mark.parametrize("init", [None, {"weights": lambda shape: np.random.uniform(0, 6.28, shape)}])
def test_torch_layers(init):
    assert screen(hybrid, 2, 20, init=init, input_values=(0, 2)).exp > 0.15


def test_likely_mistakes_are_named():
    with pytest.warns(UserWarning, match="sigmoid"):
        screen(lambda: mlp(nn.Sigmoid()), trials=20)
    assert screen(lambda: mlp(nn.Sigmoid()), trials=50, threshold=0.5).auc == screen(mlp, trials=50).auc
    with pytest.warns(UserWarning) as caught:
        screen(lambda: torch.manual_seed(0) and mlp(), trials=5)
    assert "sets its own seed" in str(caught[0].message)
    for call, message in [
        (lambda: screen(lambda: nn.Linear(5, 3)), "one logit"),
        (lambda: screen(mlp()), "a function"),
        (lambda: screen(mlp, n_bits=11), "n_bits=11"),
        (lambda: screen(mlp, init=lambda shape: torch.full(shape, torch.nan)), "NaN"),
        (lambda: screen(mlp, init=lambda shape: torch.zeros(3)), "was asked for shape"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize(
    "own", ["qsam=all_wires", "ansatz=ladder", "encoding=phases", "init=right_angles", "qsam=additive"]
)
def test_own_parts_screen_and_train(qbet, examples, own):
    qbet(f"screen {own} {QUICK} trials=40")
    qbet("train top_k=1 baselines= epochs=1 seeds=1")
    assert table("screen").exp[0] > 0.05
    assert sum(own.partition("=")[2] in label for label in table("train").label) == 1


def test_own_attention_generates(qbet, examples):
    qbet(
        f"train task=qm9_smiles qsam=additive {QUICK} data={write_molecules()} epochs=150 warmup=5 seeds=1 samples=100"
    )
    assert table("train", "qm9_smiles").validity[0] > 20


def test_an_edit_never_reuses_old_results(qbet, examples):
    shutil.move("configs", "my parts")
    line = f"screen ansatz=ladder {QUICK} trials=20 --config-dir 'my parts'"
    qbet(line)
    assert "1 stored" in qbet(line)
    source = Path("my parts/parts.py")
    source.write_text(source.read_text().replace("(ry(wire, angle", "(rz(wire, angle"))
    assert "has changed" in qbet("train top_k=1 --config-dir 'my parts'", 1)
    assert "0 stored" in qbet(line)
    assert sorted(table("screen").status) == ["done", "outdated"]


def test_an_own_task(qbet, examples):
    runpy.run_path("make_shapes.py")
    qbet(f"screen task=shapes {QUICK} trials=20")
    assert "of 3 classes" in qbet("train top_k=1 baselines= epochs=1 seeds=1")
    assert set(table("train", "shapes").image_size) == {16}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return [ry(9, angle(0))]", "wires (9,)"),
        ("return [ry(0, feature(0))]", "an ansatz angle(i)"),
        ("1 / 0", "ZeroDivisionError"),
        ("(", "SyntaxError"),
    ],
)
def test_faults_in_own_code_are_named(qbet, examples, body, message):
    Path("configs/parts.py").write_text(f"from qbet_cli.quantum import *\ndef ladder(qubits, reps):\n    {body}\n")
    assert message in qbet("screen ansatz=ladder", 1)


def test_code_runs_only_from_the_config_folder(qbet, examples):
    Path("configs/ansatz/outside.yaml").write_text("file: ../make_shapes.py\nfunction: ladder\n")
    assert "There is no Python file" in qbet("screen ansatz=outside", 1)


def test_a_nan_logit_fails_its_configuration_alone(qbet, examples):
    source = Path("configs/parts.py")
    source.write_text(source.read_text().replace("np.floor(4 * uniform)", "np.where(uniform < 0.01, np.nan, 1)"))
    output = qbet(f"screen {QUICK} qsam=v1 measurement=probs reps=1 init=right_angles,xavier trials=99 -m", 1)
    assert "1 failed" in output
    assert "is not finite" in output
    assert table("screen").init.tolist() == ["xavier"]
    assert "is not finite" in qbet("status")


def test_users_names_stay_text(qbet, examples):
    name = r"=1+1 <script>&_%$\frac$"
    Path("configs/qsam/odd.yaml").write_text(
        f"name: '{name}'\nencoding: amplitude\nquery_key: z\nscores: dot\nmeasurements: [probs]\n"
    )
    assert name in qbet(f"screen qsam=odd {QUICK} trials=20")
    qbet("train top_k=1 baselines= epochs=1 seeds=1")
    qbet("report")
    assert "<script>" not in Path("outputs/report/index.html").read_text()
    assert (
        r"\textless{}script\textgreater{}\&\_\%\$\textbackslash{}frac\$"
        in Path("outputs/report/digits-screen1-top.tex").read_text()
    )
    assert table("screen").qsam[0] == f"'{name}"
    assert pd.read_csv("outputs/report/digits-screen1-top.csv").label[0].startswith("'=")
