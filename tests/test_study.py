"""The Python API."""

import inspect
import runpy
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest
import torch
from helpers import ROOT, table, write_molecules
from matplotlib.figure import Figure
from studies import (
    BRIEF,
    TINY,
    without_figures,
)

import qbet_cli
from qbet_cli import Listener, Study
from qbet_cli.commands.help import COMMANDS
from qbet_cli.errors import QbetError

QUICKLY = {"epochs": 1, "seeds": 1, "batch_size": 256, "baselines": None}


class Recorder(Listener):
    def __init__(self):
        self.notes, self.tables, self.shares = [], [], {}

    def note(self, text):
        self.notes.append(text)

    def table(self, headers, rows):
        self.tables.append([headers, *rows])

    @contextmanager
    def progress(self, title, total):
        amounts = []
        yield amounts.append
        self.shares[title] = sum(amounts) / total


def tiny(listener=None, **settings):
    return Study("outputs", listener=listener or Listener(), width=4, depth=1, **settings)


def assert_same_rows(found, name):
    stored = table(name).set_index("id").loc[found.id].reset_index()
    assert list(found.columns) == list(stored.columns)
    for column in stored.dropna(axis=1):
        pd.testing.assert_series_equal(found[column], stored[column], check_dtype=False)


def test_a_study_goes_on_from_the_command_line_and_back(qbet):
    listener = Recorder()
    study = tiny(listener, task="digits")
    screened = study.screen(qsam=["classical", "v1"], reps=1, init="xavier", trials=20, multirun=True)
    assert len(screened) == 3
    assert screened.auc.is_monotonic_decreasing
    assert_same_rows(screened, "screen")
    assert "3 stored, 0 new" in qbet(f"screen {TINY} qsam=classical,v1 reps=1 init=xavier trials=20 -m")

    qbet(f"train top_k=1 controls=0 measurement=probs {BRIEF}")
    runs = study.train(top_k=3, **QUICKLY)
    assert "3 runs of 3 configurations: 2 stored, 0 to resume, 1 new." in listener.notes
    assert_same_rows(runs, "train")
    assert "3 runs: 3 done" in qbet("status")

    assert listener.shares == pytest.approx({"digits, to 20 trials": 1, "Training": 1})
    ((headers, *picks),) = listener.tables
    assert [row[headers.index("configuration")] for row in picks] == screened.label.tolist()


def test_every_public_signature_can_be_read():
    exports = [getattr(qbet_cli, name) for name in qbet_cli.__all__]
    methods = [method for name, method in vars(Study).items() if not name.startswith("_")]
    for function in filter(inspect.isfunction, [*exports, *methods]):
        assert "return" in function.__annotations__
        assert inspect.signature(function).parameters


def test_each_command_has_its_method():
    assert COMMANDS.keys() - vars(Study).keys() == {"completion"}


def test_each_method_works_and_a_silent_listener_keeps_it_silent(capfd):
    study = tiny(task="qm9_smiles", data=write_molecules())
    (config,) = study.screen(trials=4).config
    (run,) = study.train(epochs=30, lr=0.03, warmup=0, seeds=1, samples=8).itertuples()
    assert (run.config, run.status) == (config, "done")
    assert study.results().train.id.tolist() == [run.id]
    (status,) = study.status().tasks
    assert (status.task, status.runs) == ("qm9_smiles", {"done": 1})

    evaluated = study.evaluate(shots=16, examples=2)
    assert set(evaluated.model) == {run.id}
    assert (evaluated.mean_absolute_deviation > 0).tolist() == [False, True, True]
    molecules = study.sample(count=2, out="new.smi")
    assert len(molecules) == 2
    assert Path("new.smi").read_text().split() == molecules
    assert (study.export(out="model") / "weights.safetensors").is_file()
    model = study.load_model()
    assert model(torch.tensor([[0, 1]])).shape == (1, 2, len(model.facts["vocabulary"]))

    figures = study.figures()
    assert isinstance(figures["qm9_smiles-train1-learning"], Figure)
    assert not Path("outputs/report").exists()
    with without_figures():
        page = study.report()
    assert run.label in page.read_text()
    found = study.reproduce(manifest=page.with_name("manifest.json"))
    assert (found.screenings, found.runs, found.differences) == (1, 1, [])
    assert tuple(capfd.readouterr()) == ("", "")


def test_a_mistake_is_an_error_that_names_it():
    with pytest.raises(QbetError, match="multirun=True in Python"):
        tiny().screen(qsam=["v1", "v2"])
    with pytest.raises(QbetError, match="Did you mean trials"):
        tiny().screen(trails=4)


def test_the_example_runs_and_shows_its_progress(capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    with without_figures():
        names = runpy.run_path(str(ROOT / "docs/examples/study.py"))
    assert names["page"].is_file()
    assert names["runs"].test_accuracy.max() > 40
    assert (names["predictions"] == torch.arange(10)).sum() >= 4
    shown = capsys.readouterr()
    assert "trials to run" in shown.out
    assert "Training:" in shown.err
