"""`qbet select`, through the command and through Python."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import table
from studies import TINY, contents, one_line, watching_steps, without_figures
from tables import plants, write_plants

from qbet_cli import Study
from qbet_cli.study import piloting

SPACE = "task=table architecture=dressed qubits=2,3 reps=1,2 trials=10 seeds=2 epochs=8"
PILOTED = f"select {SPACE} data=plants.csv baselines=majority,mlp budget=0.9"


def rings(rows=1500):
    """No line separates the classes."""
    points = np.random.default_rng(0).normal(size=(rows, 2))
    return points, np.where(np.hypot(*points.T) > 1.18, "out", "in")


def test_it_answers_and_its_command_predicts(qbet):
    write_plants()
    output = qbet(f"select {SPACE} data=plants.csv baselines=majority,logistic_regression")
    assert "All are trained in full" in output
    assert output.index("It will take") < output.index("Ablating")
    for part in (
        "the best classical model",
        "Trained angles",
        "Entanglement",
        "The circuit",
        "On hardware",
        "1,024 shots",
    ):
        assert part in one_line(output)
    rows, runs = table("select", "table"), table("train", "table")
    assert rows.role.value_counts().to_dict() == {"finalist": 3, "ablation": 3, "baseline": 2, "hybrid": 1}
    means = runs.fillna({"lr": 0}).groupby(["config", "lr"])[["val_accuracy", "test_accuracy"]].mean()
    assert sorted(set(runs.lr.dropna())) == [0.0167, 0.05, 0.15]
    for row in rows.fillna({"lr": 0}).itertuples():
        assert row.test_accuracy == pytest.approx(means.test_accuracy[row.config, row.lr])
        assert row.val_accuracy == pytest.approx(means.val_accuracy[row.config].max())
    (best,) = rows[rows.recommended].itertuples()
    assert best.val_accuracy == rows[rows.role != "ablation"].val_accuracy.max()
    command = re.search(r"^ +qbet (predict .*)$", output, re.MULTILINE)[1]
    assert f"model={best.id}" in shlex.split(command)
    qbet(command.replace("NEW", "plants.csv"))
    assert (pd.read_csv("labels.csv").prediction == plants().label).mean() > 0.8

    report = one_line(qbet("report"))
    assert report.index(f"Use {best.label}") < report.index("each design at its best lr")
    assert report.count(": training") == 1
    assert "may not be fair" not in report
    drawn = {path.stem.rpartition("-")[2] for path in Path("outputs/report").glob("table-answer1-*.png")}
    assert drawn == {"models", "ablations", "circuit", "cost", "data", "confusion"}


def test_no_choice_depends_on_the_test_set(qbet):
    chosen = []
    for name in ("true", "shuffled"):
        Path(name).mkdir()
        write_plants(f"{name}/train.csv")
        test = plants(60, seed=1)
        labels = test.label if name == "true" else np.roll(test.label, 1)
        test.assign(label=labels).to_csv(f"{name}/test.csv", index=False)
        qbet(PILOTED.replace("plants.csv", f"{name} output_dir={name}/outputs"))
        chosen.append(table("select", "table", f"{name}/outputs"))
    same = ["role", "recommended", "label", "lr", "val_accuracy"]
    pd.testing.assert_frame_equal(chosen[0][same], chosen[1][same])
    assert chosen[0].test_accuracy[0] > chosen[1].test_accuracy[0] + 20


def test_it_keeps_to_its_budget_resumes_and_reproduces(qbet):
    write_plants()
    assert "It will take" in qbet(f"{PILOTED} dry_run=true")
    assert not Path("outputs").exists()
    with watching_steps(stop_at=20):
        qbet(PILOTED, 130)
    qbet(PILOTED)
    qbet(f"{PILOTED} output_dir=calm")
    pd.testing.assert_frame_equal(
        *(table("select", "table", each).drop(columns="seconds") for each in ("outputs", "calm"))
    )
    finished = table("train", "table").query("architecture == 'classifier' and ablate != ablate")
    paused = [np.load(path)["step"] / 32 for path in Path("outputs").rglob("checkpoint.npz")]
    other_rates = paused.count(1)
    assert other_rates == 4  # Two of the finalist, and two of the perceptron.
    assert 0.5 * 8 < len(finished) + sum(paused) - other_rates <= 0.9 * 8
    stored = contents("outputs", "*.npz")
    with watching_steps() as steps:
        assert "a few seconds" in qbet(PILOTED)
    assert (steps, contents("outputs", "*.npz")) == ([], stored)
    with without_figures():
        assert "kept for how their pilots turned out" in one_line(qbet("report"))
    assert "with 1 halving, match exactly" in qbet("reproduce manifest=outputs/report/manifest.json output_dir=again")


def test_a_finalist_ends_at_its_best_rate_whatever_its_pilots_showed(qbet, monkeypatch):
    usual = piloting.halve

    def misled(entrants, *arguments):
        """Each design's first rate is the one that learns nothing."""
        kept = usual(entrants, *arguments)
        return [next(each for each in entrants if each.design == own.design) for own in kept]

    monkeypatch.setattr(piloting, "halve", misled)
    write_plants()
    qbet(f"{PILOTED} lr=1e-9,0.05")
    assert list(table("select", "table").query("role == 'hybrid'").lr) == [0.05]
    with without_figures():
        assert "Halving kept" in one_line(qbet("report"))
    assert "with 1 halving, match exactly" in qbet("reproduce manifest=outputs/report/manifest.json output_dir=again")


def test_it_finds_a_real_gap_from_python():
    study = Study(task="table", data=rings(), architecture="reuploading", qubits=2, reps=[2, 3], trials=10)
    rows = study.select(baselines="logistic_regression", epochs=6, batch_size=64, lr=0.1)
    assert set(rows.lr.dropna()) == {0.1}
    assert "(hybrid)" in rows.attrs["answer"][0]
    assert re.search(r"the best hybrid .* is ahead of the best classical model", rows.attrs["answer"][1])
    points, labels = rings()
    assert (study.predict(points, model=rows.attrs["model"]).prediction == labels).mean() > 0.9


def test_a_rate_that_diverges_is_no_failure(qbet):
    line = f"select {TINY} qsam=v1 measurement=probs reps=1 init=xavier trials=10 seeds=1 epochs=1 batch_size=700"
    line += " ridge=false"
    qbet(f"{line} baselines= optimizer=sgd lr=0.01,1e30 examples=2")
    assert set(table("select").lr) == {0.01}
    assert "classical" in set(table("select").label)
    assert "No model finished" in qbet(f"{line} baselines= optimizer=sgd lr=1e30", 1)


def test_its_sweep_does_not_displace_the_users(qbet):
    qbet("screen task=xor architecture=vqc trials=20 name=mine -m")
    output = one_line(qbet("select task=xor init=normal epochs=3 per_cluster=5 seeds=2"))
    assert "on training loss" in output
    assert "95% interval" in output
    assert "Sweep mine" in qbet("train top_k=1 dry_run=true")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("select top_k=3", "budget="),
        ("select task=digits,xor", "one value of task"),
        ("select budget=0", "budget=0"),
        ("train budget=0.2", "pilot_budget="),
        ("select task=xor sigma=0.1,0.2", "one data set"),
    ],
)
def test_mistakes_are_named(qbet, line, cause):
    assert cause in qbet(line, 1)
