import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import point, table, write_molecules
from studies import one_line, without_figures
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from qbet_cli import load_model
from qbet_cli.tasks.loading import load_data
from qbet_cli.training import jobs
from qbet_cli.training.progress import Progress

SWEEP = "screen width=8 depth=1 qsam=classical,v1,v2 reps=1,2 init=xavier trials=50 -m"
QUICK = "epochs=1 seeds=1 batch_size=256 baselines="
TASKS = {
    "digits": "width=8 dropout=0.1 flip=true epochs=3",
    "qm9_smiles": "width=8 data=molecules.smi samples=50 batch_size=16 epochs=4",
    "qm9_graph": (
        "data=molecules.smi samples=50 validation_samples=50 batch_size=16 epoch_steps=3 critic_steps=2 epochs=3"
    ),
    "xor": "shots=30 per_cluster=5 epochs=12",
}


def results(task="digits", folder="outputs"):
    return table("train", task, folder).drop(columns="seconds")


def picks(output):
    return re.findall(r"^(top|bottom|baseline|control|halving|ridge) +(\d+)? ", output, re.MULTILINE)


def test_it_learns_and_keeps_the_best_epoch(qbet):
    assert "±" in qbet("train width=32 epochs=12 lr=5e-3 batch_size=64 seeds=2")
    rows = table("train")
    assert (rows.test_accuracy > 75).all()
    curve = np.load(f"outputs/digits/train/{rows.id[0]}/arrays.npz")["curve/val_accuracy"]
    assert (rows.best_epoch[0], rows.val_accuracy[0]) == (1 + curve.argmax(), pytest.approx(curve.max()))
    data = load_data("images", point().options.stored(), None).arrays
    for split in ("val", "test"):
        guesses = load_model(rows.id[0])(torch.from_numpy(data[f"{split}_images"]).float()).argmax(1).numpy()
        assert 100 * (guesses == data[f"{split}_labels"]).mean() == pytest.approx(rows[f"{split}_accuracy"][0])


def test_top_k_adds_the_baseline_and_controls(qbet):
    qbet(SWEEP)
    qbet("screen qsam=v4 trials=5")  # A single configuration does not displace the sweep.
    screened = table("screen").query("trials == 50").reset_index()
    output = qbet(f"train top_k=2 controls=2 {QUICK}")
    assert [pick for pick in picks(output) if pick[0] == "top"] == [("top", "1"), ("top", "2")]
    trained = table("train")
    assert {*screened.config[:2], screened.config.iloc[-1]} <= set(trained.config) <= set(screened.config)
    assert "classical" in set(trained.qsam)
    assert set(trained.width) == {8}
    assert f"{len(trained)} stored, 0 to resume, 0 new" in qbet(f"train top_k=2 controls=2 {QUICK}")


def test_top_k_adds_the_best_by_ridge_outside_aucs_correlation(qbet):
    qbet(SWEEP.replace("reps=1,2", "reps=1,2,3"))
    qbet(f"train top_k=5 controls=0 ridge_k=0 {QUICK}")
    by_auc = set(table("train").config)
    qbet(f"train top_k=5 controls=0 {QUICK}")
    with without_figures():
        report = one_line(qbet("report"))
    qbet(f"{SWEEP.replace('reps=1,2', 'reps=1,2,3')} ridge=true")
    best = set(table("screen").query("hybrid").nlargest(2, "ridge").config)
    assert best - by_auc
    assert set(table("train").config) == by_auc | best
    assert re.findall(r"Over (\d+) configurations", report) == [str(len(by_auc)), str(len(by_auc | best))]


def test_ways_to_choose(qbet):
    qbet(f"{SWEEP} name=first circuit_scores=true")
    qbet("screen task=qm9_graph reps=1 trials=10 -m")

    def choose(line):
        return qbet(f"train {line} dry_run=true baselines=")

    assert "27 runs of 9 configurations" in choose("top_k=all from=first")
    assert "18 configurations" in choose("top_k=all task=digits lr=1e-3,3e-3 -m")
    filtered = choose("top_k=1 task=digits qsam=v2 reps=1,2 measurement=probs -m")
    assert "2 configurations ranked" in filtered
    assert [role for role, _ in picks(filtered)] == ["top", "baseline", "control"]
    assert ("bottom", "9") in picks(choose("bottom_k=1 task=digits"))
    assert re.search(r"^top +1 .* r2 ", choose("top_k=1 task=digits rank_by=entanglement"), re.MULTILINE)
    assert "lowest first" in choose("top_k=1 task=digits rank_by=expressibility")
    assert "circuit_scores=true" in qbet("train top_k=1 rank_by=entanglement", 1)
    assert "Choose from: first" in qbet("train top_k=1 from=second", 1)
    assert "has qsam=v4" in qbet("train top_k=1 from=first qsam=v4", 1)
    assert not Path("outputs/digits/train").exists()


def test_several_probes_are_never_ranked_together(qbet):
    qbet(f"{SWEEP} n_bits=3,4")
    assert "do not rank together" in qbet("train top_k=1", 1)
    assert "9 configurations ranked" in qbet("train top_k=1 n_bits=3 dry_run=true baselines=")


@pytest.mark.parametrize("task", TASKS)
def test_an_interrupted_run_resumes_to_the_same_numbers(qbet, monkeypatch, task):
    write_molecules()
    line, advance, steps = f"train task={task} {TASKS[task]} seeds=2", Progress.advance, []
    qbet(f"{line} output_dir=calm")

    def interrupted(self):
        steps.append(self.step)
        if len(steps) == 6:
            raise KeyboardInterrupt
        return advance(self)

    monkeypatch.setattr(Progress, "advance", interrupted)
    monkeypatch.setattr(jobs, "SAVE_SECONDS", 0)
    assert "run the same command again" in qbet(line, 130)
    assert "at step 5" in qbet("status")
    assert "0 to resume" in qbet(f"{line} epochs=1 dry_run=true")
    qbet(line)
    assert steps[6] == 5
    pd.testing.assert_frame_equal(results(task), results(task, "calm"), check_exact=True)


@pytest.mark.parametrize("task", TASKS)
def test_an_ensemble_trains_each_seed_as_if_alone(qbet, monkeypatch, task):
    write_molecules()
    line = f"train task={task} {TASKS[task]}"
    qbet(f"{line} seed=1 seeds=1 output_dir=alone")
    monkeypatch.setattr("qbet_cli.study.trainer.ensembles", lambda runs, together: [runs])
    qbet(f"{line} seeds=2")
    (path,) = Path("alone").glob("*/train/*/weights.npz")
    alone, together = np.load(path), np.load(Path("outputs", *path.parts[1:]))
    for name in alone:
        np.testing.assert_allclose(together[name], alone[name], atol=2e-3 if task == "qm9_graph" else 1e-6)


def test_a_diverged_run_is_recorded_and_cannot_be_the_best(qbet):
    output = qbet(
        f"train width=8 qsam=v1 measurement=probs reps=1 init=xavier optimizer=sgd lr=1e-2,1e30 {QUICK} -m", 1
    )
    assert re.search(r"1 failed:\n.*diverged in epoch 1", output)
    assert table("train").sort_values("lr").status.tolist() == ["done", "failed"]
    assert "1 done, 0 partial, 1 failed" in qbet("status")
    assert "With a failed seed" in qbet("report")


@pytest.mark.parametrize("task", ["digits", "qm9_smiles", "qm9_graph"])
def test_halving_pauses_the_full_schedule(qbet, task):
    write_molecules()
    recipe = f"{TASKS[task].replace('width=8', '')} seeds=1 baselines="
    qbet(
        f"screen task={task} {'' if task == 'qm9_graph' else 'width=8 measurement=probs'} depth=1 "
        "reps=1 init=xavier trials=20 -m"
    )
    output = qbet(f"train top_k=1 select=halving pilot_budget=0.6 {recipe}")
    assert "Halving spent" in output
    halved = results(task)
    assert len(halved) <= 2
    assert "paused as pilots" in qbet("status")
    assert "0 new" in qbet(f"train top_k=all {recipe}")
    qbet(f"train top_k=all {recipe} force=true")
    numbers = ["id", *halved.filter(like="val").columns]
    assert len(results(task)[numbers].merge(halved[numbers])) == len(halved)
    assert picks(qbet(f"train top_k=1 select=halving pilot_budget=0.6 {recipe}")) == picks(output)
    assert "its regret is" in " ".join(qbet("report").split())


def test_ablations(qbet):
    qbet("train width=8 epochs=2 lr=0.01 seeds=2")
    assert "6 runs of 3 configurations: 2 stored" in qbet("train ablate=frozen,unentangled")
    assert "6 stored, 0 to resume, 2 new" in qbet("train ablate=all qsam=v1")
    assert "no trained hybrid with qsam=v2" in qbet("train ablate=all qsam=v2", 1)
    rows = table("train").fillna({"ablate": "none"}).query("seed == 0").set_index("ablate")
    assert set(rows.lr) == {0.01}
    attention = {name: load_model(key).network.trunk.blocks[0].attention for name, key in rows.id.items()}
    bound = (6 / 9) ** 0.5
    assert attention["frozen"].value.abs().max() <= bound
    assert not torch.equal(attention["frozen"].value, attention["none"].value)
    assert all(len(gate.wires) == 1 for gate in attention["unentangled"].circuits["value"].ansatz)
    qbet("report")
    assert len(pd.read_csv("outputs/report/digits-train1-ablations.csv")) == 4


def test_pennylane_trains_the_same_model(qbet):
    qbet("train task=xor architecture=vqc depth=2 shots=null backend=native,pennylane epochs=4 seeds=1 -m")
    assert np.ptp(table("train", "xor").test_loss) < 1e-5


def test_tensorboard(qbet):
    qbet("train width=8 epochs=2 seeds=1 tensorboard=true")
    (folder,) = Path("outputs/tensorboard/digits").iterdir()
    events = EventAccumulator(str(folder)).Reload().Scalars("val_accuracy")
    assert [each.step for each in events] == [1, 2]
