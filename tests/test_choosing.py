"""A command works on the model and the runs that were meant, and says so if it cannot."""

import errno
import json
import os
import shutil
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from helpers import MOLECULES, table, write_molecules
from studies import (
    BRIEF,
    TINY,
    contents,
    run_all,
    without_figures,
    working_in,
    write_files,
)

from qbet_cli.screening.trials import Prober

GENERATOR = f"train task=qm9_smiles {TINY} epochs=1 seeds=1 samples=8"
LEARNS = "patches=4 epochs=4 seeds=1 batch_size=128 lr=0.03 warmup=0"
MEAN = """
from torch import nn


class Mean(nn.Linear):
    def __init__(self, width):
        super().__init__(width, width)

    def forward(self, queries, context, mask):
        return super().forward(context).mean(1, keepdim=True).expand_as(queries)
"""


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("choosing")
    with working_in(folder):
        write_molecules("a.smi", MOLECULES[:30])
        write_molecules("b.smi", MOLECULES[30:])
        run_all(f"{GENERATOR} data=a.smi", f"{GENERATOR} data=b.smi")
        run_all(f"train {TINY} {BRIEF} seeds=2 seed=10", f"train {TINY} {BRIEF} qsam=v2 depth=2")
    return folder


@pytest.fixture
def generators(originals):
    """The runs on a.smi and, after it, on b.smi."""
    shutil.copytree(originals / "outputs/qm9_smiles", "outputs/qm9_smiles")
    ids = {}
    for path in Path("outputs").rglob("result.json"):
        source = Path(json.loads(path.read_text())["data_path"])
        ids[shutil.copy(source, source.name)] = path.parent.name
    return ids


@pytest.fixture
def classifiers(originals):
    """v1 with seeds 10 and 11, and v2 with two blocks and seed 0."""
    shutil.copytree(originals / "outputs/digits", "outputs/digits")
    return table("train").set_index("seed")


def cut_short(path):
    Path(path).write_bytes(Path(path).read_bytes()[:100])


@pytest.mark.parametrize("line", ["sample count=1", "export", "evaluate examples=1", "train ablate=frozen"])
def test_data_chooses_the_model(qbet, generators, line):
    output = qbet(f"{line} data=a.smi")
    assert generators["a.smi"] in output
    assert generators["b.smi"] not in output


def test_data_that_nothing_was_trained_on_is_refused(qbet, generators):
    write_molecules("c.smi", MOLECULES[10:50])
    assert "There is no trained molecule generator with data=" in qbet("sample data=c.smi count=1", 1)


@pytest.mark.parametrize("line", ["export", "evaluate examples=1"])
def test_seed_chooses_the_run(qbet, classifiers, line):
    for seed in (10, 11):
        assert f"Model {classifiers.id[seed]}" in qbet(f"{line} seed={seed}")
    assert "seed=5" in qbet(f"{line} seed=5", 1)


def test_seed_chooses_the_run_to_ablate(qbet, classifiers):
    qbet("train ablate=frozen qsam=v1 seed=11")
    assert table("train").query("ablate == 'frozen'").seed.tolist() == [11]


def test_a_damaged_winner_is_named(qbet, classifiers):
    winner = classifiers.groupby("config").val_accuracy.mean().idxmax()
    runs = classifiers[classifiers.config == winner].sort_values("val_accuracy")
    path = Path("outputs/digits/train", runs.id.iloc[-1], "result.json")
    cut_short(path)
    assert f"{path} is damaged" in qbet("export", 1)
    assert not Path("outputs/digits/export").exists()
    other = classifiers[classifiers.config != winner].id.iloc[0]
    assert f"Model {other}" in qbet(f"export model={other}")


def test_a_users_module_that_is_best_is_exported(qbet, classifiers):
    write_files({"configs/parts.py": MEAN, "configs/qsam/mean.yaml": "file: parts.py\nfunction: Mean\n"})
    qbet(f"train {TINY} qsam=mean {LEARNS}")
    best = table("train").sort_values("val_accuracy").iloc[-1]
    assert best.qsam == "mean"
    assert f"Model {best.id}" in qbet("export out=best")
    assert json.loads(Path("best/config.json").read_text())["id"] == best.id


@pytest.mark.parametrize("own_files", [{}, {"notes.txt": b"mine"}], ids=["alone", "beside the user's files"])
def test_export_replaces_an_export_whole_or_not_at_all(qbet, classifiers, own_files):
    deep, shallow = (f"export model={classifiers.id[seed]}" for seed in (0, 10))
    qbet(f"{shallow} out=expected")
    qbet(f"{deep} out=model")
    write_files({f"model/{name}": text.decode() for name, text in own_files.items()})
    before = contents("model")
    full = OSError(errno.ENOSPC, "No space left on device")
    for writes in (1, 4):
        with mock.patch.object(os, "fsync", side_effect=[*[None] * writes, full]):
            assert "The disk is full" in qbet(f"{shallow} out=model force=true", 1)
        assert contents("model") == before
    qbet(f"{shallow} out=model force=true")
    assert contents("model") == contents("expected") | own_files
    assert sorted(os.listdir()) == ["expected", "model", "outputs"]


def test_report_seeds_counts_from_each_groups_first(qbet, classifiers):
    assert "and 3 runs stored" in qbet("report seeds=2 dry_run=true")
    assert "and 2 runs stored" in qbet("report seeds=1 dry_run=true")


def test_report_data_finds_a_copy_of_the_data(qbet, generators):
    shutil.copy("a.smi", "copy.smi")
    with without_figures():
        qbet("report data=copy.smi")
    (run,) = json.loads(Path("outputs/report/manifest.json").read_text())["runs"]
    assert run["data_path"].endswith("a.smi")


def test_a_copied_run_folder_is_no_further_seed(qbet, classifiers):
    folder = Path("outputs/digits/train", classifiers.id[10])
    shutil.copytree(folder, f"{folder} (copy)")
    assert "3 runs: 3 done" in qbet("status")
    qbet(f"train {TINY} {BRIEF} seeds=2 seed=10")
    assert table("train").id.tolist() == classifiers.id.tolist()


def test_screen_force_keeps_the_stored_trials_until_it_ends_and_resumes(qbet, monkeypatch):
    line, usual, computed = f"screen {TINY} trials=60", Prober.tables, []
    qbet(line)
    before, row = contents("outputs", "trials-*"), table("screen")

    def tables(self, trials, *shared):
        computed.append(trials)
        if len(computed) == 3:
            raise KeyboardInterrupt
        return usual(self, trials, *shared)

    monkeypatch.setattr(Prober, "tables", tables)
    monkeypatch.setattr(Prober, "chunk", property(lambda self: 20, lambda self, size: None), raising=False)
    monkeypatch.setattr("qbet_cli.screening.trials.SAVE_SECONDS", 0)
    qbet(f"{line} force=true", 130)
    assert contents("outputs", "trials-*").items() >= before.items()
    qbet(f"{line} force=true")
    assert [trials.start for trials in computed] == [0, 20, 40, 40]
    assert contents("outputs", "trials-*").keys() == before.keys()
    pd.testing.assert_frame_equal(table("screen"), row)


def test_damaged_data_is_made_again(qbet, generators):
    data = table("train", "qm9_smiles").set_index("id").data_id[generators["a.smi"]]
    path = Path(f"outputs/qm9_smiles/data/{data}.npz")
    known = np.load(path)["known"]
    cut_short(path)
    assert f"{path} is damaged" in qbet("sample data=a.smi count=1", 1)
    assert "1 stored" in qbet(f"{GENERATOR} data=a.smi")
    np.testing.assert_array_equal(np.load(path)["known"], known)
