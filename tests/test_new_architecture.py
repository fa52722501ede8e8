"""The three files of docs/architecture.md are all that a new architecture needs."""

import re
import sys
from pathlib import Path

import pytest
from helpers import ROOT, table
from studies import without_figures, write_files
from tables import write_plants

import qbet_cli.models
from qbet_cli.config import model


def forget_architectures():
    for cached in (model.architectures, model.model_settings, model.design_settings):
        cached.cache_clear()


@pytest.fixture
def added(monkeypatch):
    page = (ROOT / "docs/architecture.md").read_text()
    write_files(dict(re.findall(r"\*\*, in `([^`]+)`.*?```(?:py|yaml)\n(.*?)```", page, re.DOTALL)))
    Path("qbet_cli").rename("added")
    monkeypatch.setattr(qbet_cli.models, "__path__", [*qbet_cli.models.__path__, str(Path("added/models").absolute())])
    forget_architectures()
    yield
    forget_architectures()
    for name in [name for name in sys.modules if name.startswith("qbet_cli.models.fourier")]:
        del sys.modules[name]


def test_the_walk_through_adds_an_architecture(qbet, added):
    qbet(f"screen task=table data={write_plants()} architecture=fourier trials=50 -m")
    qbet("train top_k=2 seeds=1 epochs=20 baselines=")
    runs = table("train", "table")
    assert sorted(runs.label) == ["fourier width=16", "fourier width=4"]
    assert runs.val_accuracy.max() > 85
    with without_figures():
        qbet("report")
    qbet("predict data=plants.csv out=labels.csv")
    qbet("export out=winner")
    assert Path("winner/weights.safetensors").is_file()
