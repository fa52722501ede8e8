import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import point, table
from scipy import stats

from qbet_cli import load_results
from qbet_cli.config.specs import InputSize
from qbet_cli.screening import circuit_scores, racing
from qbet_cli.screening.trials import Prober

SMALL = "screen width=8 qsam=classical,v1,canonical reps=1 init=xavier -m"


@pytest.fixture
def computed(monkeypatch):
    """The trials that are run, for all configurations together."""
    trials, tables = [], Prober.tables

    def counting(self, own, shared=None):
        trials.extend(own)
        return tables(self, own, shared)

    monkeypatch.setattr(Prober, "tables", counting)
    return trials


def test_reruns_are_free_and_more_trials_top_up(qbet, computed):
    assert "0 stored, 4 new" in qbet(f"{SMALL} trials=70")
    first = table("screen")
    assert {"qsam", "encoding", "measurement", "init", "reps", "trials", "auc", "auc_se", "exp", "constant"} <= set(
        first
    )
    computed.clear()
    assert "4 stored" in qbet(f"{SMALL} trials=70")
    assert not computed
    qbet(f"{SMALL} trials=150")
    assert sorted(set(computed)) == list(range(70, 150))
    qbet(f"{SMALL} trials=150 output_dir=at_once")
    pd.testing.assert_frame_equal(table("screen"), table("screen", folder="at_once"))
    computed.clear()
    qbet(f"{SMALL} trials=70 force=true")
    assert len(computed) == 4 * 70
    pd.testing.assert_frame_equal(table("screen"), first)
    assert "4 stored" in qbet(f"{SMALL} trials=150")


def test_a_configuration_scores_the_same_alone_and_on_other_threads(qbet, program):
    qbet(f"{SMALL} trials=99")
    assert program("screen width=8 qsam=canonical reps=1 trials=99 threads=1 output_dir=alone").wait() == 0
    alone = table("screen", folder="alone").iloc[0]
    assert table("screen").set_index("id").loc[alone.id, ["auc", "exp"]].tolist() == [alone.auc, alone.exp]


def test_other_settings_get_their_own_rows(qbet):
    output = qbet("screen width=8 qsam=v1 measurement=probs reps=1 init=xavier n_bits=3,4 seed=0,1 trials=20 -m")
    assert output.count("digits: n_bits=") == 4
    assert "\x1b" not in output
    assert len(table("screen").groupby(["n_bits", "seed"])) == 4
    assert load_results().screen.auc.tolist() == pytest.approx(table("screen").auc.tolist())


def test_hardware_cost(qbet):
    qbet("screen qsam=classical,v1,v3 reps=2 init=xavier patches=16 trials=2 -m")
    rows = table("screen").set_index("label")[["circuits", "two_qubit_gates"]]
    assert rows.loc["classical"].tolist() == [0, 0]
    assert rows.loc["v1 probs r2 xavier"].tolist() == [86, 86 * (62 + 12)]
    assert rows.loc["v3 paulis r2 xavier", "circuits"] == 3 * 86


@pytest.mark.parametrize("backend", ["shots=50", "backend=pennylane", "backend=pennylane shots=50", "backend=aer"])
def test_other_backends(qbet, backend):
    line = f"screen width=4 depth=1 reps=1 n_bits=2 {backend}"
    qbet(f"{line} trials=2")
    qbet(f"{line} trials=5")
    qbet(f"{line} trials=5 output_dir=at_once")
    pd.testing.assert_frame_equal(table("screen"), table("screen", folder="at_once"))


def test_racing_drops_the_clearly_worse(qbet):
    line = "screen width=16 depth=1 qsam=v1,canonical reps=1 init=xavier,normal trials=4000 -m"
    assert "Racing spent" in qbet(f"{line} race=2")
    shutil.copytree("outputs", "full")
    qbet(f"{line} output_dir=full")
    raced, full = table("screen"), table("screen", folder="full")
    assert raced.id[:2].tolist() == full.id[:2].tolist()
    assert raced.query("qsam == 'canonical'").trials.tolist() == [500, 500]
    qbet(f"{line} trials={raced.trials.min()} output_dir=full")
    assert raced.set_index("id").exp.to_dict() == table("screen", folder="full").set_index("id").exp.to_dict()
    assert "race=2" in qbet("report") + Path("outputs/report/index.html").read_text()


def test_racing_rarely_drops_one_that_leads_by_more_than_a_tie():
    random, dropped = np.random.default_rng(0), 0
    for _ in range(100):
        values = dict(zip("abcdefgh", random.normal(size=(8, 4000)), strict=True))
        values["a"] -= 1.96 * (2 / 8000) ** 0.5
        looks = ({key: each[:count] for key, each in values.items()} for count in racing.looks(8000)[:-1])
        dropped += any("a" not in racing.survivors(look, 2, 8000) for look in looks)
    assert dropped <= 8


def test_expressibility_and_entanglement_against_known_values():
    haar = stats.beta(1, 15).rvs(200_000, random_state=0)
    assert circuit_scores.expressibility(haar, 4) == pytest.approx(0, abs=1e-3)
    assert circuit_scores.expressibility(np.ones(9), 1) == pytest.approx(np.log(75))  # an idle circuit
    assert np.isfinite(circuit_scores.expressibility(np.ones(9), 16))
    states = torch.tensor(
        [[1, 1, 0, 0, 0, 0, 0, 0], [1, 0, 0, 0, 0, 0, 0, 1], [0, 1, 1, 0, 1, 0, 0, 0]], dtype=torch.complex64
    )
    found = circuit_scores.meyer_wallach(states / states.norm(dim=1, keepdim=True))
    assert found.tolist() == pytest.approx([0, 1, 8 / 9], abs=1e-6)  # product, GHZ, W


def test_circuit_scores_of_models():
    deep = circuit_scores.circuit_scores(point("width=16 reps=20 init=uniform").model, InputSize(), 0)
    assert deep.entanglement == pytest.approx(14 / 17, abs=0.01)  # Haar: (N - 2) / (N + 1)
    assert deep.expressibility < 0.01
    # Only the first RY moves ⟨Z_0⟩ = cos x cos θ, and E[cos² x] = (1 + e^-2) / 2 for normal x.
    single = circuit_scores.circuit_scores(point("task=qm9_graph reps=0 init=uniform").model, InputSize(), 0)
    assert single.gradient_variance == pytest.approx((1 + np.exp(-2)) / 4, rel=0.06)
    assert single.entanglement == pytest.approx(0, abs=1e-5)
