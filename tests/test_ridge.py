"""The ridge score, against scikit-learn and through the commands."""

from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import point, table, write_molecules
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import scale
from studies import TINY, without_figures
from tables import plants, write_plants
from torch import nn

from qbet_cli import Study
from qbet_cli.kernels.stream import Stream
from qbet_cli.models.building import features_of, network_for
from qbet_cli.models.problems import Sequences
from qbet_cli.models.weights import initialise
from qbet_cli.quantum.backends.native import Native
from qbet_cli.screening.ridge import PENALTIES, leave_one_out_r2

SPACE = "task=table front=dense encoding=angle reupload=false measurement=z qubits=1,2,3 reps=1,2 trials=20 -m"


@pytest.mark.parametrize("columns", [5, 70])
def test_it_is_scikit_learns_leave_one_out_error(columns):
    random = np.random.default_rng(columns)
    labels = random.integers(3, size=40)
    x = random.normal(size=(40, columns)) * 3 + labels[:, None] * random.normal(size=columns)
    y = np.eye(3)[labels]
    errors = RidgeCV(PENALTIES, store_cv_results=True).fit(scale(x), y).cv_results_.sum((0, 1))
    with_a_constant = torch.from_numpy(np.c_[x, np.full(40, 0.3)])
    expected = 1 - errors.min() / ((y - y.mean(0)) ** 2).sum()
    assert leave_one_out_r2(with_a_constant, torch.from_numpy(labels)) == pytest.approx(expected, abs=1e-9)


def test_a_decoders_features_do_not_see_the_next_token():
    model = point(f"task=qm9_smiles {TINY} depth=2").model
    network = network_for(model, Sequences(5, 4), Native())
    initialise(network, Stream(0))
    (features,) = features_of(model, network, torch.tensor([[[0, 1, 2, 3], [0, 1, 4, 3]]]))
    assert features.shape == (2, 4, 8)
    assert torch.equal(features[0, :2], features[1, :2])
    assert not torch.equal(features[0, 2], features[1, 2])


def test_it_ranks_is_judged_and_reproduces(qbet):
    qbet(f"screen {SPACE} data={write_plants()}")
    assert "ridge=true" in qbet("train top_k=1 rank_by=ridge", 1)
    assert "Best by ridge" in qbet(f"screen {SPACE} data=plants.csv ridge=true")
    screened = table("screen", "table").sort_values("ridge")
    assert screened.ridge.between(0.3, 1).all()
    qbet("train top_k=1 controls=0 rank_by=ridge baselines= seeds=1 epochs=2")
    assert table("train", "table").config.tolist() == [screened.config.iloc[-1]]
    qbet("train top_k=all baselines= seeds=1 epochs=2")
    with without_figures():
        qbet("report")
        assert "whether ridge predicts" in Path("outputs/report/index.html").read_text()
        qbet("reproduce manifest=outputs/report/manifest.json")
        qbet(f"train top_k=all baselines= seeds=1 epochs=2 data={write_plants('other.csv', seed=1)}")
        qbet("report data=other.csv")
    assert "whether ridge predicts" not in Path("outputs/report/index.html").read_text()


def test_labels_that_are_noise_score_nothing():
    rows = plants(400)
    noise = rows.assign(label=np.random.default_rng(0).permutation(rows.label))
    assert abs(Study(task="table").screen(data=noise, trials=2, ridge=True).ridge[0]) < 0.03


def test_it_reads_images_molecules_and_a_users_model(qbet):
    def blind(input_shape, outputs, cut=False):
        return nn.Sequential(nn.Linear(input_shape[0], 3), nn.Threshold(1e9 if cut else 0, 0), nn.Linear(3, outputs))

    own = Study(task="table").screen(
        architecture=blind, options={"cut": [False, True]}, trials=2, ridge=True, multirun=True
    )
    seeing, unseeing = own.sort_values("architecture.options.cut").ridge
    assert unseeing < 0 < 0.6 < seeing
    qbet(f"screen task=digits {TINY} trials=2 ridge=true")
    qbet(f"screen task=qm9_smiles {TINY} trials=2 ridge=true data={write_molecules()}")
    assert table("screen").ridge[0] > 0.1
    assert table("screen", "qm9_smiles").ridge[0] > 0.1
    assert "needs labels" in qbet("screen task=qm9_graph trials=2 ridge=true", 1)
