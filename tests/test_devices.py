import json
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import point
from hypothesis import given
from hypothesis import strategies as st

from qbet_cli.config.specs import Backend
from qbet_cli.kernels.stream import Stream
from qbet_cli.models.transformer.circuits import attention_circuits
from qbet_cli.quantum.backends import runner_for
from qbet_cli.quantum.backends.ibm_plan import job_estimates, split
from qbet_cli.quantum.backends.native import Native


def result():
    (path,) = Path("outputs").glob("*/evaluate/*/result.json")
    return json.loads(path.read_text())


def test_each_job_has_its_estimate():
    assert job_estimates([25, 3], 1_000_000) == pytest.approx([3502, 3502, 1752, 1052])


def test_no_two_circuits_or_rows_share_their_shot_noise():
    circuit = attention_circuits(point("qsam=v4 width=4 reps=1").model)[0]
    torch.manual_seed(0)
    x, angles = torch.randn(1, 1, 4).expand(1, 40, 4), torch.randn(1, 8)
    device = runner_for(Backend(name="ibm_fake", device="fake_manila", shots=200, optimization_level=1))

    def measured():
        device.reseed(Stream(3))
        return np.stack(device.frequencies((circuit.settings[0].circuit,) * 2, x, [angles] * 2))[:, 0]

    shares = measured()
    likeliest = shares[..., shares.mean((0, 1)).argmax()]  # (circuits, rows), all with the same chance
    chance = likeliest.mean()
    assert abs(np.corrcoef(likeliest)[0, 1]) < 0.5
    assert likeliest.std(1) == pytest.approx(np.sqrt(chance * (1 - chance) / 200), rel=0.4)
    np.testing.assert_array_equal(measured(), shares)


@given(st.integers(1, 5), st.integers(1, 40), st.integers(300_000, 1_000_000))
def test_splitting_covers_every_row_once(circuits, rows, shots):
    jobs = [[(i, row) for i, own in job for row in range(rows)[own]] for job in split(circuits, rows, shots)]
    assert [pair for job in jobs for pair in job] == list(np.ndindex(circuits, rows))
    assert max(map(len, jobs)) * shots <= 10_000_000


def test_a_fake_device_keeps_the_qubit_order():
    circuits = attention_circuits(point("qsam=v4 width=4 reps=1").model)
    torch.manual_seed(0)
    x, angles = torch.randn(1, 4, 4), [torch.randn(1, 8)] * 2
    device = runner_for(Backend(name="ibm_fake", device="FakeManilaV2", shots=2000, optimization_level=3))
    torch.testing.assert_close(
        device.run_rows(circuits, x, angles), Native().run_rows(circuits, x, angles), atol=0.17, rtol=0
    )


def test_a_transformer_runs_block_by_block_under_one_estimate(qbet):
    qbet("train width=4 reps=1 patches=4 epochs=1 seeds=1")
    assert "52 circuits x 1,024 shots" in qbet("evaluate backend=ibm_fake backend.device=fake_manila examples=2")
    rows, counts = result()["rows"], [np.load(path) for path in Path("outputs").rglob("counts-*.npz")]
    assert sum(len(each[name]) for each in counts for name in each if name != "format") == 52
    assert rows["exact"]["mean_absolute"] == 0
    assert all(0 < rows[name]["mean_absolute"] < 0.02 for name in ("shots", "backend"))
    assert "Choose from: fake_" in qbet("evaluate backend=ibm_fake backend.device=nope", 1)
    assert "has 1 qubits" in qbet("evaluate backend=ibm_fake backend.device=fake_armonk", 1)
