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
from qbet_cli.tasks import kind_of
from qbet_cli.training.jobs import load_data

GOLDEN = Path(__file__).absolute().with_name("golden.json")
CASES = ["qsam=classical", "qsam=v3 init=normal", "qsam=canonical init=xavier_fan flip=true dropout=0.1"]
CASES += ["task=qm9_smiles qsam=v4", "task=qm9_graph", "task=xor", "task=xor architecture=mlp"]


def measure(overrides):
    found, cpu = point(overrides), torch.device("cpu")
    kind = found.settings.task.kind
    data = load_data(kind, found.options.model_dump(), write_molecules() if "qm9" in overrides else None)
    run = found.runs(data.digest)[0]
    learner = kind_of(kind).module("learner").Learner(run, [0], data, cpu)
    logits = Prober(found.screening(), cpu).logits(range(7, 8))[0, :3].tolist()
    return {"ids": [found.screening().id, run.id], "values": logits + [learner.step(i).item() for i in range(3)]}


@pytest.mark.parametrize("overrides", CASES)
def test_results_have_not_moved(overrides):
    found, expected = measure(overrides), json.loads(GOLDEN.read_text())[str(NUMERICS)][overrides]
    assert found["ids"] == expected["ids"]
    assert found["values"] == pytest.approx(expected["values"], rel=2e-4, abs=2e-5)


if __name__ == "__main__":
    if GOLDEN.exists() and str(NUMERICS) in json.loads(GOLDEN.read_text()):
        raise SystemExit("Raise NUMERICS in qbet_cli/config/specs.py first.")
    os.chdir(tempfile.mkdtemp())
    GOLDEN.write_text(json.dumps({NUMERICS: {each: measure(each) for each in CASES}}, indent=1) + "\n")
