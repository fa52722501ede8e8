"""An edit that changes what is computed is noticed, and one that changes nothing costs nothing."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
import torch
from helpers import ROOT, table, write_molecules
from studies import (
    BRIEF,
    TINY,
    contents,
    edited_block,
    edited_source,
    edited_training,
    one_line,
    replace_in,
    run_all,
    upgraded_library,
    watching_steps,
    without_figures,
    working_in,
    write_files,
)

from qbet_cli import load_model, load_results
from qbet_cli.errors import QbetError
from qbet_cli.screening.trials import Prober

SCREEN = f"screen {TINY} qsam=classical,v1 measurement=probs reps=2 init=xavier trials=20 -m"
TRAIN = f"train {TINY} qsam=classical,v1 measurement=probs reps=2 init=xavier {BRIEF} -m"
OWN_SCREEN, OWN_TRAIN = f"screen {TINY} qsam=own trials=8", f"train {TINY} qsam=own {BRIEF}"
HALVING = f"train top_k=1 select=halving pilot_budget=0.6 {BRIEF}"
THREE_HYBRIDS = f"screen {TINY} qsam=v1 measurement=probs reps=1,2,3 init=xavier trials=20 -m"
PLUG_IN = {
    "configs/qsam/own.yaml": "file: parts.py\nfunction: Own\n",
    "configs/scaling.py": "FACTOR = 1.0\n",
    "configs/parts.py": """
from scaling import FACTOR
from torch import nn


class Own(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.value = nn.Linear(width, width)

    def forward(self, queries, context, mask):
        return FACTOR * (queries @ context.mT).softmax(-1) @ self.value(context)
""",
}


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """Two stores, with a screening and a run of each design."""
    built_in, own = tmp_path_factory.mktemp("built-in"), tmp_path_factory.mktemp("own")
    with working_in(built_in):
        run_all(SCREEN, TRAIN)
    with working_in(own):
        write_files(PLUG_IN)
        run_all(OWN_SCREEN, OWN_TRAIN)
    return built_in, own


@pytest.fixture
def stored(originals):
    shutil.copytree(originals[0], ".", dirs_exist_ok=True)
    return table("train").set_index("qsam").id


@pytest.fixture
def stored_plug_in(originals):
    shutil.copytree(originals[1], ".", dirs_exist_ok=True)


def statuses(name):
    return sorted(table(name).status)


def test_an_edit_to_the_block_is_noticed_and_can_be_undone(qbet, stored):
    before = {name: table(name) for name in ("screen", "train")}
    with edited_block():
        assert "2 stored screenings went out of date" in qbet(SCREEN)
        assert "0 stored, 0 to resume, 2 new" in qbet(TRAIN)
    for name, then in before.items():
        now = table(name)
        outdated = now[now.status == "outdated"].reset_index(drop=True)
        assert statuses(name) == ["done", "done", "outdated", "outdated"]
        assert outdated.cause.str.startswith("the code now gives other").all()
        kept = then.columns.drop(["status", "cause"])
        pd.testing.assert_frame_equal(outdated[kept], then[kept])

    assert "2 stored, 0 new" in qbet(SCREEN)
    assert "2 stored, 0 to resume, 0 new" in qbet(TRAIN)
    for name, then in before.items():
        now = getattr(load_results(), name)
        assert set(now.id[now.status == "done"]) == set(then.id)


def test_an_edit_to_the_source_of_the_block_is_noticed(qbet, stored):
    """In a copy of the package. The copy keeps the files' times, so the compiled kernels serve."""
    xor = "train task=xor architecture=mlp epochs=2 seeds=1"
    qbet(xor)
    for name in ("qbet_cli", "configs"):
        shutil.copytree(ROOT / name, Path("edited", name))
    replace_in("edited/qbet_cli/models/transformer/block.py", "plus=self.feed_forward(h)", "plus=-self.feed_forward(h)")
    script = "import sys; from qbet_cli.commands.main import main; [main(line.split()) for line in sys.argv[1:]]"
    environment = os.environ | {"PYTHONPATH": str(Path("edited").resolve())}
    output = subprocess.check_output([sys.executable, "-c", script, TRAIN, xor], env=environment, text=True)
    assert "2 runs of 2 configurations: 0 stored" in output
    assert "1 run of 1 configuration: 1 stored" in output
    assert statuses("train") == ["done", "done", "outdated", "outdated"]


def test_an_edit_to_training_alone_outdates_runs_and_not_screenings(qbet, stored):
    with edited_training():
        assert "2 stored, 0 new" in qbet(SCREEN)
        assert "0 stored, 0 to resume, 2 new" in qbet(TRAIN)
        assert load_model(stored["v1"])(torch.ones(1, 1, 8, 8)).shape == (1, 10)  # Its weights compute what they did.
    assert statuses("screen") == ["done", "done"]
    assert set(table("train").set_index("id").cause[stored]) == {"the code now trains it differently"}


@pytest.mark.parametrize(
    ("file", "old", "new"), [("parts.py", "softmax(-1)", "softmax(-1).neg()"), ("scaling.py", "1.0", "2.0")]
)
def test_an_edit_to_a_plug_in_or_to_what_it_imports_is_noticed(qbet, stored_plug_in, file, old, new):
    first = table("train").id[0]
    replace_in(f"configs/{file}", old, new)
    assert "0 stored, 1 new" in qbet(OWN_SCREEN)
    assert "is outdated" in qbet("export", 1)
    assert "0 stored, 0 to resume, 1 new" in qbet(OWN_TRAIN)
    assert statuses("screen") == statuses("train") == ["done", "outdated"]
    replace_in(f"configs/{file}", new, old)
    assert f"Model {first}" in qbet("export")


def test_a_comment_in_a_plug_in_adds_no_row(qbet, stored_plug_in):
    before = contents("outputs", "*.csv")
    replace_in("configs/parts.py", "class Own", "# A comment.\nclass Own")
    assert "1 stored, 0 new" in qbet(OWN_SCREEN)
    assert "1 stored, 0 to resume, 0 new" in qbet(OWN_TRAIN)
    assert contents("outputs", "*.csv") == before


@pytest.mark.parametrize("change", [edited_source, upgraded_library])
def test_a_change_that_moves_no_number_is_checked_once_and_adds_no_row(qbet, stored, change):
    before = contents("outputs", "*.csv")
    with change(), mock.patch.object(Prober, "logits", autospec=True, side_effect=Prober.logits) as logits:
        assert "2 stored, 0 new" in qbet(SCREEN)
        assert "2 stored, 0 to resume, 0 new" in qbet(TRAIN)
        assert logits.call_count == 2
        qbet(f"{SCREEN} dry_run=true")
        assert logits.call_count == 2
    assert contents("outputs", "*.csv") == before


def use_plain_pytorch(monkeypatch):
    """In place of the kernels, as on a GPU."""
    monkeypatch.setattr("qbet_cli.kernels.tiles.KERNELS", False)


def test_other_rounding_passes(qbet, monkeypatch):
    designs = "width=16 depth=2 qsam=classical,v1,canonical measurement=paulis reps=2 init=normal -m"
    screen, train = f"screen {designs} trials=2", f"train {designs} epochs=1 seeds=1 batch_size=2048"
    qbet(screen)
    qbet(train)
    use_plain_pytorch(monkeypatch)
    with upgraded_library():
        assert "3 stored, 0 to resume, 0 new" in qbet(train)
        assert "3 stored, 0 new" in qbet(screen)
    qbet(f"{screen} output_dir=plain")
    assert witnesses("plain") != witnesses("outputs")


def witnesses(folder):
    checks = contents(f"{folder}/digits/screen", "check.json")
    return {name: json.loads(text)["witness"] for name, text in checks.items()}


def test_a_design_that_plain_pytorch_has_screened_can_be_trained(qbet, monkeypatch):
    use_plain_pytorch(monkeypatch)
    qbet(f"screen {TINY} reps=7 trials=2")
    qbet(f"train {TINY} reps=7 {BRIEF}")
    assert statuses("train") == ["done"]


def test_outdated_runs_are_not_run(qbet, stored):
    write_molecules()
    qbet(f"train task=qm9_smiles {TINY} data=molecules.smi {BRIEF} samples=8")
    with edited_block():
        for line in ("export task=digits", f"export model={stored['v1']}", "evaluate task=digits", "sample count=1"):
            assert "is outdated: the code now gives other outputs" in qbet(line, 1)
        assert "is outdated" in qbet("train task=digits ablate=all", 1)
        assert "is outdated" in qbet(f"train top_k=1 {BRIEF}", 1)
        with pytest.raises(QbetError, match="is outdated"):
            load_model(stored["classical"])
    assert set(load_results().train.status) == {"outdated"}
    assert not [path for name in ("export", "evaluate", "samples") for path in Path("outputs").glob(f"*/{name}")]


def test_the_report_only_reads_the_marks_and_leaves_outdated_results_out(qbet, stored):
    before = contents("outputs/digits")
    with edited_block(), without_figures():
        assert "outdated" not in qbet("report")
        assert contents("outputs/digits") == before
        qbet(f"train {TINY} qsam=classical {BRIEF} seed=1")
        assert "3 runs: 1 done, 0 partial, 0 failed, 2 outdated" in qbet("status")
        output = one_line(qbet("report"))
    (current,) = table("train").query("status == 'done'").itertuples()
    assert f"Use classical (classical), the only one: test accuracy {current.test_accuracy:.1f}." in output
    assert "2 stored results are outdated" in output
    (shown,) = pd.read_csv("outputs/report/digits-train1-versus.csv").itertuples()
    assert shown.test_accuracy == pytest.approx(current.test_accuracy)
    assert set(pd.read_csv("outputs/report/digits-outdated-list.csv", dtype=str).id) == set(stored)
    assert [run["spec"]["seed"] for run in json.loads(Path("outputs/report/manifest.json").read_text())["runs"]] == [1]


@pytest.mark.parametrize("edit", [edited_block, edited_training])
def test_an_interrupted_run_is_not_resumed_in_changed_code(qbet, edit):
    line = f"train {TINY} {BRIEF}"
    with watching_steps(stop_at=3):
        qbet(line, 130)
    with edit(), watching_steps() as steps:
        qbet(line)
    assert steps == [0, 1, 2, 3, 4, 5]
    with watching_steps() as steps:
        qbet(line)
    assert steps == [3, 4, 5]


@pytest.fixture(scope="module")
def halved(tmp_path_factory):
    """Three hybrids, of which halving kept one, and the report."""
    folder = tmp_path_factory.mktemp("halved")
    with working_in(folder), without_figures():
        run_all(THREE_HYBRIDS, HALVING, "report")
    return folder


def test_a_paused_run_is_not_resumed_in_changed_code(qbet, halved):
    shutil.copytree(halved, ".", dirs_exist_ok=True)
    everything = f"train top_k=all {BRIEF} dry_run=true"
    with edited_training():
        assert "0 stored, 0 to resume, 4 new" in qbet(everything)
    assert "2 stored, 2 to resume, 0 new" in qbet(everything)


def test_reproduce_recomputes_everything_and_overwrites_nothing(qbet, halved):
    shutil.copytree(halved, ".", dirs_exist_ok=True)
    line, before = "reproduce manifest=outputs/report/manifest.json", contents("outputs")
    with watching_steps() as steps:
        output = qbet(line)
    assert steps.count(0) == 4  # three pilots, one of which goes on, and the baseline
    assert "No differences: 3 screened configurations and 2 runs, with 1 halving, match exactly." in output
    assert contents("outputs") == before
    with edited_block():
        output = qbet(line, 1)
    assert all(word in output for word in (" auc ", " test_loss ", "halving, at"))
    assert contents("outputs") == before
