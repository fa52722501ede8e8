"""A store that release 0.1.0 wrote. released/write_format_1.py lists its commands."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import ROOT, table
from studies import (
    TINY,
    contents,
    edited_block,
    replace_in,
    watching_steps,
)

from qbet_cli import Listener, Study, load_model, load_results

RECIPE = "gain=false patches=4 epochs=2 seeds=1 batch_size=128 baselines="
OWN_SWEEP = f"screen {TINY} qsam=v1,plain,layered measurement=probs ansatz=ladder reps=1 init=xavier trials=20 name=own"
OWN_RUNS = f"train top_k=all from=own {RECIPE} lr=0.01"
INTERRUPTED = f"train {TINY} {RECIPE} lr=0.02"
LAYERED = {"screen": "e8474d365208", "train": "e57d267f2188"}
# Other hardware rounds otherwise. That can turn a few predictions, sampled molecules or bits of a truth table.
ROUNDING = {"loss": 2e-3, "mse": 2e-3, "accuracy": 1.5}


@pytest.fixture(autouse=True)
def released(own_folder):
    shutil.unpack_archive(ROOT / "tests/released/format_1.zip")


def ids(name, status=None):
    rows = getattr(load_results(), name)
    return set(rows.id[rows.status == status] if status else rows.id)


def tolerance(number):
    return ROUNDING.get(number.rpartition("_")[2])


@pytest.mark.parametrize("name", ["screen", "train"])
def test_every_row_opens_with_its_values(name):
    paths = list(Path("outputs").glob(f"*/{name}.csv"))
    assert len(paths) == {"screen": 2, "train": 4}[name]
    for path in paths:
        then = pd.read_csv(path, dtype={"id": str, "config": str})
        then = then.set_index("id").dropna(axis=1, how="all")
        now = getattr(load_results(task=path.parent.name), name).set_index("id")
        assert sorted(now.index) == sorted(then.index)
        # A label says more where its table needs that, and `config` no longer holds the digest of a user's file.
        assert all(now.label[key].startswith(label) for key, label in then.label.items())
        built_in = then.index[~then.get("definitions", then.label).str.contains(".file=", na=False)]
        assert now.config[built_in].equals(then.config[built_in])
        for column in then.columns.drop(["label", "config"]):
            values = then[column].dropna()
            expected = pytest.approx(values.tolist(), rel=1e-12) if values.dtype == float else values.tolist()
            assert now[column][values.index].tolist() == expected, column


def test_every_model_gives_its_outputs():
    stored, rows = np.load("model_outputs.npz"), load_results().train
    assert len(rows) == 16
    assert LAYERED["train"] in set(rows.id)
    for row in rows.itertuples():
        found = load_model(row.id)(torch.from_numpy(stored[row.task]))
        first = found[0] if isinstance(found, tuple) else found
        np.testing.assert_allclose(first.detach(), stored[row.id], atol=1e-4, err_msg=row.label)


def test_unedited_results_are_current_and_cost_no_new_run(qbet):
    screened, trained = ids("screen"), ids("train")
    gan = "generator_widths=[8] convolution_widths=[4,4] aggregation_width=4 dense_widths=[4] epoch_steps=3"
    molecules = "data=molecules.smi gain=false seeds=1 samples=50"
    first = f"screen {TINY} qsam=classical,v1,canonical reps=1 init=normal trials=100 name=first -m"
    assert ": 0 trials to run" in qbet(first)
    assert ": 0 trials to run" in qbet("screen task=xor trials=20 init=small_normal depth=2 -m")
    with watching_steps() as steps:
        qbet(f"train top_k=1 from=first controls=0 ridge_k=0 {RECIPE} lr=1.5e-3 seeds=2 dropout=0.1 flip=true")
        qbet("train task=digits qsam=canonical ablate=frozen,unentangled")
        qbet(f"train task=qm9_smiles {TINY} {molecules} epochs=30 warmup=2")
        qbet(f"train task=qm9_graph {gan} {molecules} epochs=2 validation_samples=50")
        qbet("train task=xor depth=2 shots=null,32 per_cluster=5 epochs=10 seeds=1 -m")
    assert steps == []
    assert (ids("screen"), ids("train")) == (screened, trained)
    assert ids("screen", "outdated") == {LAYERED["screen"]}
    assert ids("train", "outdated") == {LAYERED["train"]}


def test_the_module_with_a_torch_layer_gets_new_ids_and_a_comment_adds_no_row(qbet):
    replace_in("configs/parts.py", "import torch\n", "import torch  # A comment.\n")
    before = {name: ids(name) for name in LAYERED}
    assert "2 stored, 1 new" in qbet(f"{OWN_SWEEP} -m")
    assert "3 stored, 0 to resume, 1 new" in qbet(OWN_RUNS)
    for name, old in LAYERED.items():
        rows = table(name).set_index("id")
        (new,) = ids(name) - before[name]
        assert (rows.qsam[new], rows.status[new], rows.hybrid[new]) == ("layered", "done", True)
        assert ids(name, "outdated") == {old}
    stored = np.load("model_outputs.npz")
    found = load_model(LAYERED["train"])(torch.from_numpy(stored["digits"]))
    np.testing.assert_allclose(found.detach(), stored[LAYERED["train"]], atol=1e-4)


def test_the_interrupted_run_resumes_to_the_undisturbed_numbers(qbet):
    with watching_steps() as steps:
        assert "0 stored, 1 to resume, 0 new" in qbet(INTERRUPTED)
    assert steps == list(range(14, 22))
    (expected,) = table("train", folder="undisturbed").to_dict("records")
    found = table("train").set_index("id").loc[expected["id"]]
    for number in (f"{split}_{kind}" for split in ("train", "val", "test") for kind in ("loss", "accuracy")):
        assert found[number] == pytest.approx(expected[number], abs=tolerance(number))
    ours, theirs = (np.load(f"{root}/digits/train/{found.name}/weights.npz") for root in ("outputs", "undisturbed"))
    for name in theirs:
        np.testing.assert_allclose(ours[name], theirs[name], atol=1e-3, err_msg=name)


def test_an_edit_to_the_block_outdates_the_transformers_alone(qbet):
    with edited_block():
        assert "0 stored" in qbet(f"screen {TINY} qsam=classical trials=100")
        assert "0 stored, 0 to resume, 1 new" in qbet(INTERRUPTED)
        assert "is outdated" in qbet("sample task=qm9_smiles data=molecules.smi", 1)
        assert "4 stored" in qbet("train task=xor depth=2 shots=null,32 per_cluster=5 epochs=10 seeds=1 -m")
    assert table("screen").status.value_counts().to_dict() == {"outdated": 7, "done": 1}
    assert table("train").status.value_counts().to_dict() == {"outdated": 10, "done": 1}
    assert set(table("train", "xor").status) == {"done"}
    # The interrupted run and the two that halving paused are outdated with the ten that finished.
    assert "14 runs: 1 done, 0 partial, 0 failed, 13 outdated" in qbet("status task=digits")
    assert "0 stored, 1 to resume, 0 new" in qbet(f"{INTERRUPTED} dry_run=true")


def test_the_manifest_reproduces_and_the_store_stays_as_it_is():
    before = contents("outputs")
    with watching_steps() as steps:
        found = Study(listener=Listener()).reproduce(manifest="manifest.json", data="molecules.smi")
    assert (found.screenings, found.runs, found.failures) == (10, 16, {})
    assert steps.count(0) == 16
    assert any(each.result.startswith("layered") for each in found.differences)
    for each in found.differences:
        assert each.result.startswith("layered") or within_rounding(each), each
    assert contents("outputs") == before


def within_rounding(difference):
    number, then, now = difference.number, difference.manifest, difference.now
    if tolerance(number):
        # With shots, one draw that falls the other way changes every later step.
        return abs(now - then) <= tolerance(number) or "shots" in difference.result
    if number in ("expressibility", "entanglement", "gradient_variance"):
        return now == pytest.approx(then, abs=2e-3)
    if number in ("auc", "auc_se", "auc_nonconstant", "exp", "constant"):  # by one trial of twenty
        return now == pytest.approx(then, rel=0.1, abs=0.051)
    return number.endswith(("validity", "uniqueness", "novelty", "f1")) and abs(now - then) <= 4  # two of 50
