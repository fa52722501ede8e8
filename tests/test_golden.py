"""Stored results are reused by id, so a change that moves them must raise NUMERICS.

After raising it, record the new values with `python tests/test_golden.py`.
"""

import json
import os
import tempfile
from pathlib import Path

import pytest
import torch
from helpers import point, write_molecules

from qbet_cli.config.specs import NUMERICS
from qbet_cli.screening.trials import Prober
from qbet_cli.tasks.learner import learner_class
from qbet_cli.tasks.loading import load_data

GOLDEN = Path(__file__).absolute().with_name("golden.json")
CASES = ["qsam=classical", "qsam=v3 init=normal", "qsam=canonical init=xavier_fan flip=true dropout=0.1"]
CASES += ["task=qm9_smiles qsam=v4", "task=qm9_graph"]
CASES += ["task=xor", "task=xor architecture=mlp", "task=xor architecture=logistic", "task=xor shots=100"]
CASES += ["qsam=v1 gain=true"]
DIGITS = "patches=16 epochs=30 lr=1.5e-3 batch_size=128"


def logits(overrides):
    return Prober(point(overrides).screening(), torch.device("cpu")).logits(range(7, 8))[0, :3].tolist()


def measure(overrides):
    recipe = "" if "task=" in overrides else DIGITS
    found = point(f"{overrides} {recipe}" if "task=xor" in overrides else f"gain=false {overrides} {recipe}")
    data = load_data(
        found.settings.task.kind, found.options.stored(), write_molecules() if "qm9" in overrides else None
    )
    run = found.runs(data.digest)[0]
    few = {name: 200 for name in ("samples", "validation_samples") if name in run.options}
    learner = learner_class(run)([run.but(options=run.options | few)], data, torch.device("cpu"))
    losses = [learner.train_step(number).item() for number in range(3)]
    learner.network.eval()
    return {
        "ids": [found.screening().id, run.id],
        "values": logits(overrides) + losses,
        "validation": {name: values.item() for name, values in learner.validate().items()},
        "final": {name: values.item() for name, values in learner.finish()[0].items()},
        "shots": logits(f"{overrides} shots=100"),
    }


@pytest.mark.parametrize("overrides", CASES)
def test_results_have_not_moved(overrides):
    found, expected = measure(overrides), json.loads(GOLDEN.read_text())[str(NUMERICS)][overrides]
    assert found["ids"] == expected["ids"]
    for part in ("values", "shots"):
        assert found[part] == pytest.approx(expected[part], rel=2e-4, abs=2e-5)
    for part in ("validation", "final"):
        assert {name: found[part][name] for name in expected[part]} == pytest.approx(expected[part], rel=2e-4, abs=2e-5)


if __name__ == "__main__":
    if GOLDEN.exists() and str(NUMERICS) in json.loads(GOLDEN.read_text()):
        raise SystemExit("Raise NUMERICS in qbet_cli/config/specs.py first.")
    os.chdir(tempfile.mkdtemp())
    GOLDEN.write_text(json.dumps({NUMERICS: {each: measure(each) for each in CASES}}, indent=1) + "\n")
