"""A user's whole model: the worked example, from the command line and from Python."""

import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, table
from studies import without_figures
from tables import plants, write_plants
from torch import nn

from qbet_cli import Study, load_model
from qbet_cli.errors import QbetError, QbetWarning

EXAMPLES = ROOT / "docs/examples/configs"


@pytest.fixture
def data():
    """With a validation file, so that a run is one member and not six."""
    Path("plants").mkdir()
    for seed, name in enumerate(["train", "val", "test"]):
        write_plants(f"plants/{name}.csv", 64, seed)
    return "plants"


def test_the_example_runs_from_the_command_line(qbet, data):
    shutil.copytree(EXAMPLES, "configs")
    swept = "architecture.options.layers=1,2 architecture.options.qubits=2,3"
    qbet(f"screen task=table data={data} architecture=reuploader {swept} trials=6 -m")
    assert table("screen", "table").label.nunique() == 4
    qbet("train top_k=1 ridge_k=0 controls=0 seeds=1 epochs=12 lr=0.1 baselines=majority")
    runs = table("train", "table").set_index("architecture")
    assert runs.val_accuracy["reuploader"] > runs.val_accuracy["majority"] + 10
    with without_figures():
        qbet("report")
    assert "hybrid" in Path("outputs/report/index.html").read_text()
    assert runs.id["reuploader"] in qbet(f"predict data={data}/test.csv out=labels.csv")
    right = pd.read_csv("labels.csv").prediction == plants(64, 2).label
    assert 100 * right.mean() == pytest.approx(runs.test_accuracy["reuploader"], abs=0.01)
    qbet("export out=winner")
    assert list(Path("winner").glob("weights.*"))


def test_the_example_runs_from_python_and_loads_again(data, monkeypatch):
    reuploader = runpy.run_path(str(EXAMPLES / "reuploader.py"))["reuploader"]
    study = Study(task="table", data=data)
    screened = study.screen(
        architecture=reuploader, options={"layers": [1, 2], "qubits": [2, 3]}, trials=6, multirun=True
    )
    assert screened.label.nunique() == 4
    (run,) = study.train(top_k=1, ridge_k=0, controls=0, seeds=1, epochs=4, baselines=None).itertuples()
    rows = plants(64, 2)
    expected = study.predict(rows).filter(like="probability")

    monkeypatch.setattr("qbet_cli.config.plugins.HANDED_OVER", {})  # As in another process.
    with pytest.raises(QbetError, match="factory"):
        load_model(run.id)
    np.testing.assert_allclose(load_model(run.id, factory=reuploader)(rows).softmax(1).detach(), expected, atol=1e-6)


def test_a_model_of_images_gets_images():
    def small(input_shape, outputs):
        return nn.Sequential(nn.Conv2d(input_shape[0], 4, 3), nn.ReLU(), nn.Flatten(), nn.LazyLinear(outputs))

    study = Study(task="digits", architecture=small)
    assert study.screen(trials=30).exp[0] > 0
    assert study.train(epochs=3, lr=0.02, seeds=1).test_accuracy[0] > 80


def test_a_wrong_number_of_outputs_is_named():
    def three(input_shape, outputs):
        return nn.Linear(input_shape[0], 3)

    with pytest.warns(QbetWarning, match=r"outputs=2.*\(\d+, 3\)"):
        Study(task="table").train(architecture=three, epochs=1, seeds=1)
