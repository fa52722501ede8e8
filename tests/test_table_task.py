"""From a table to predictions: the commands, the baselines, the metrics, and what must not leak."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import ROOT, table
from sklearn import metrics
from sklearn.datasets import load_digits
from studies import without_figures
from tables import plants, write_plants

from qbet_cli import Study, load_model
from qbet_cli.errors import QbetError
from qbet_cli.tasks.classification.metrics import METRICS, measured

SMALL = "task=table qubits=2 reps=1 seeds=1"


def stored(name, folder="outputs"):
    (path,) = Path(folder).rglob(f"{name}.npz")
    return dict(np.load(path))


def write_split(folder, train, test):
    Path(folder).mkdir()
    train.to_csv(f"{folder}/train.csv", index=False)
    test.to_csv(f"{folder}/test.csv", index=False)
    return folder


def test_a_table_goes_from_screening_to_predictions(qbet):
    plants().rename(columns={"label": "kind"}).assign(serial=range(150)).to_csv("plants.csv", index=False)
    qbet("screen task=table data=plants.csv target=kind drop=serial qubits=2 reps=2 encoding=angle trials=50 -m")
    qbet("train top_k=1 controls=0 seeds=1 epochs=20")
    runs = table("train", "table").set_index("label")
    assert {"majority", "logistic_regression", "svm", "boosting", "sklearn_mlp"} < set(runs.index)
    assert runs.test_balanced_accuracy["majority"] == pytest.approx(100 / 3, abs=0.01)
    assert runs.test_accuracy.drop("majority").min() > 75
    with without_figures():
        qbet("report")
    assert "oak" in Path("outputs/report/index.html").read_text()

    new = plants(60, seed=1)
    new[["soil", "weight", "height"]].assign(note="x").to_csv("new.csv", sep=";", decimal=",", index=False)
    for label, run in runs.iterrows():
        assert run.id in qbet(f"predict data=new.csv model={run.id} out=labels.csv force=true")
        labels = pd.read_csv("labels.csv")
        assert list(labels) == ["row", "prediction", "probability_fern", "probability_moss", "probability_oak"]
        np.testing.assert_allclose(labels.filter(like="probability").sum(axis=1), 1, atol=1e-4)
        assert (labels.prediction == new.label).mean() > (0.4 if label == "majority" else 0.7)
    assert "force=true" in qbet("predict data=new.csv out=labels.csv", status=1)
    new.drop(columns="height").to_csv("short.csv", index=False)
    assert "height" in qbet("predict data=short.csv out=other.csv", status=1)
    assert not Path("other.csv").exists()


def test_predictions_on_the_test_rows_are_those_that_were_tested(qbet):
    qbet(f"train {SMALL} data={write_split('given', plants(), plants(40, seed=1))} epochs=5")
    (run,) = table("train", "table").itertuples()
    kept = stored("arrays")["test_probabilities"]
    rows = plants(40, seed=1).drop(columns="label")
    for data in ("given", rows, rows[rows.columns[::-1]]):
        np.testing.assert_allclose(Study().predict(data).filter(like="probability"), kept, atol=1e-6)
    np.testing.assert_allclose(load_model(run.id)(rows).softmax(1).detach(), kept, atol=1e-6)


@pytest.mark.parametrize("design", ["front=pca qubits=2 reps=1 epochs=3 class_weight=balanced", "architecture=svm"])
def test_no_test_row_reaches_training_or_validation(qbet, design):
    wild = plants(40, seed=2).assign(height=1e4, weight=np.nan, soil="chalk", label="oak")
    for name, test in {"usual": plants(40, seed=1), "wild": wild}.items():
        qbet(f"train task=table {design} seeds=1 data={write_split(name, plants(), test)} output_dir={name}-out")
    usual, wild = (table("train", "table", f"{name}-out") for name in ("usual", "wild"))
    for column in ("train_loss", "val_loss", "val_accuracy"):
        assert usual[column].tolist() == wild[column].tolist()
    assert usual.test_loss[0] != wild.test_loss[0]


def test_no_validation_row_reaches_training(qbet):
    """One epoch, so that validation has no epoch to choose either."""
    wild = plants(40, seed=2).assign(height=1e4, weight=np.nan, soil="chalk")
    for name, validation in {"usual": plants(40, seed=2), "wild": wild}.items():
        validation.to_csv(f"{write_split(name, plants(), plants(40, seed=1))}/val.csv", index=False)
        qbet(f"train {SMALL} front=pca epochs=1 data={name} output_dir={name}-out")
    np.testing.assert_equal(stored("weights", "usual-out"), stored("weights", "wild-out"))


def test_shuffled_labels_give_chance_accuracy(qbet):
    random = np.random.default_rng(0)
    x = random.normal(size=(700, 12))
    y = random.permutation(x[:, 0] > np.median(x[:, 0])).astype(int)
    np.savez("noise.npz", x_train=x[:300], y_train=y[:300], x_test=x[300:], y_test=y[300:])
    for architecture in ("classifier", "svm"):
        qbet(f"train task=table data=noise.npz architecture={architecture} seeds=1")
    runs = table("train", "table")
    assert runs.train_accuracy.max() > 65
    assert (runs.val_accuracy - 50).abs().max() < 9  # three standard errors
    assert (runs.test_accuracy - 50).abs().max() < 7.5


@pytest.mark.parametrize("classes", [2, 4])
def test_the_metrics_are_scikit_learns(classes):
    random = np.random.default_rng(classes)
    labels = np.minimum(random.integers(classes + 2, size=200), classes - 1)
    logits = torch.from_numpy(random.integers(3, size=(200, classes)) + 0.5 * np.eye(classes)[labels])
    chances = logits.log_softmax(1).exp().numpy()
    found = measured("test", logits[None], torch.from_numpy(labels), METRICS)
    expected = {
        "accuracy": metrics.accuracy_score(labels, chances.argmax(1)),
        "balanced_accuracy": metrics.balanced_accuracy_score(labels, chances.argmax(1)),
        "roc_auc": metrics.roc_auc_score(labels, chances[:, 1] if classes == 2 else chances, multi_class="ovr"),
    }
    for name, value in expected.items():
        assert found[f"test_{name}"][0] == pytest.approx(100 * value, abs=0.05)


def test_class_weights_bring_back_a_class_that_is_never_predicted(qbet):
    random = np.random.default_rng(0)
    rare = np.arange(600) < 24
    pd.DataFrame({"x": random.normal(size=600) + rare, "y": np.where(rare, "ill", "well")}).to_csv("a.csv", index=False)
    line = f"train {SMALL} data=a.csv epochs=5 metric=balanced_accuracy"
    assert "never predicts, in at least one seed: ill" in qbet(line)
    assert "never predicts" not in qbet(f"{line} class_weight=balanced")
    runs = table("train", "table")
    best = runs.loc[runs.val_balanced_accuracy.idxmax()]
    assert best.val_accuracy < runs.val_accuracy.max()
    assert Study().predict(np.zeros((1, 1))).attrs["model"] == best.id


def test_the_svm_says_when_it_takes_a_sample(qbet, monkeypatch):
    monkeypatch.setattr("qbet_cli.models.estimators.MOST_SVM_EXAMPLES", 50)
    monkeypatch.setattr("qbet_cli.models.estimators.network.MOST_SVM_EXAMPLES", 50)
    assert "a sample of 50 of the" in qbet(f"train task=table data={write_plants()} architecture=svm")
    assert Study().load_model().network.estimator.shape_fit_[0] == 50


def test_arrays_and_data_frames_come_from_python():
    rows = plants()
    study = Study(task="table", qubits=2, reps=1, epochs=30, seeds=1)
    (from_frame,) = study.train(data=rows).id
    assert study.train(data=write_plants()).id.tolist() == [from_frame]
    x, y = rows[["height"]].to_numpy(), rows.label.to_numpy()
    (from_arrays,) = study.train(data=(x, y)).id
    assert (study.predict(x, model=from_arrays).prediction == y).mean() > 0.8


def test_an_image_folder_goes_from_screening_to_predictions(qbet):
    runpy.run_path(str(ROOT / "docs/examples/make_shapes.py"))
    qbet("screen task=image_folder data=shapes qsam=v1,classical width=4 depth=1 reps=1 trials=20 -m")
    qbet("train top_k=1 controls=0 seeds=1 epochs=2")
    assert {"cnn", "logistic_regression"} < set(table("train", "image_folder").architecture)
    labels = Study().predict("shapes")
    assert len(labels) == len(list(Path("shapes").rglob("*.png")))
    assert (labels.prediction == labels.file.map(lambda name: Path(name).parent.name)).mean() > 0.7


def test_pixels_on_the_wrong_scale_are_caught():
    images = np.random.default_rng(0).integers(256, size=(40, 8, 8), dtype=np.uint8)
    study = Study(task="image_folder", architecture="cnn", epochs=1, seeds=1)
    study.train(data=(images, np.arange(40) % 2))
    assert len(study.predict(images)) == 40
    with pytest.raises(QbetError, match="as if standardised"):
        study.predict((images - 128.0) / 50)


def test_a_small_image_set_is_trained_long_enough(qbet):
    digits = load_digits()
    np.savez("small.npz", x=(15 * digits.images[:200]).astype("u1"), y=digits.target[:200])
    qbet("screen task=image_folder data=missing.npz width=4 depth=1 trials=2")
    qbet("train task=image_folder data=small.npz image_size=8 patches=4 qsam=classical width=16 depth=1 seeds=1")
    (run,) = table("train", "image_folder").itertuples()
    assert run.epochs == 200
    assert run.test_accuracy > 70
