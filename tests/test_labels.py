"""Whatever varies within a table or a figure is in its labels."""

from pathlib import Path

import pandas as pd
import pytest
from helpers import table
from studies import (
    TINY,
    write_files,
)

from qbet_cli.report.page import _Shown

SCALED = """
from torch import nn


class Scaled(nn.Linear):
    def __init__(self, width, factor=1):
        super().__init__(width, width)
        self.factor = factor

    def forward(self, queries, context, mask):
        return self.factor * (queries @ context.mT).softmax(-1) @ super().forward(context)
"""


@pytest.mark.parametrize(
    ("design", "setting", "values"),
    [
        ("qsam=scaled", "qsam.options.factor", ("1", "2")),
        ("qsam=v1 init=normal", "init.options.std", ("0.1", "1")),
        ("qsam=canonical", "qubits", ("3", "4")),
        ("qsam=v1", "ffn_ratio", ("1", "4")),
    ],
    ids=["a module's option", "an init's option", "qubits", "ffn_ratio"],
)
def test_labels_tell_designs_apart(qbet, monkeypatch, design, setting, values):
    if "scaled" in design:
        write_files({"configs/parts.py": SCALED, "configs/qsam/scaled.yaml": "file: parts.py\nfunction: Scaled\n"})
    line = f"{TINY} measurement=paulis reps=1 init=xavier {design} {setting}={','.join(values)} -m"
    words = [f"{setting}={value}" for value in values]
    for command, budget in (("screen", "trials=20"), ("train", "epochs=1 seeds=1 batch_size=2048")):
        assert set(words) <= set(qbet(f"{command} {line} {budget}").split())
        assert sorted(label.split()[-1] for label in table(command).label) == words

    figures = {}

    def keep(figure, caption, stem):
        figures[stem.name] = figure
        return _Shown(caption, "", [])

    monkeypatch.setattr("qbet_cli.report.page._save_figure", keep)
    qbet("report")
    page = Path("outputs/report/index.html").read_text()
    assert all(word in page for word in words)
    scatters = [figure.axes[0] for name, figure in figures.items() if name.endswith("score_against_metric")]
    drawn = [xy for axes in scatters for series in axes.containers for xy in series.lines[0].get_xydata().tolist()]
    joined = table("screen").merge(table("train"), on="config")
    assert sorted(drawn) == [pytest.approx(xy) for xy in sorted(joined[["auc", "test_accuracy"]].to_numpy().tolist())]

    if setting == "ffn_ratio":  # Each size has its own sections, whose headings give it.
        assert len(scatters) == 2
        assert all(page.count(word) >= 2 for word in words)
        return
    assert scatters[0].texts[0].get_text().split()[-1] in words
    for name in ("screen1-top", "train1-top", "train1-versus"):
        labels = pd.read_csv(f"outputs/report/digits-{name}.csv").label
        assert sorted(label.split()[-1] for label in labels) == words
