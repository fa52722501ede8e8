"""Statistics that a selection, or a circuit's size, must not distort."""

from pathlib import Path

import numpy as np
import pytest
from helpers import table
from scipy import stats
from studies import (
    TINY,
    one_line,
    without_figures,
)

from qbet_cli.screening.circuit_scores import expressibility


def test_no_correlation_is_given_over_halvings_survivors(qbet):
    recipe = "epochs=1 seeds=1 batch_size=700 baselines="
    qbet(f"screen {TINY} qsam=v1 reps=1,2,3 init=normal trials=30 -m")
    qbet(f"train top_k=5 select=halving {recipe}")
    assert len(table("train").query("qsam == 'v1'")) == 5  # enough for a correlation
    with without_figures():
        output = one_line(qbet("report"))
        assert "Spearman" not in output
        assert "kept for how their pilots turned out" in output
        assert not [path for name in ("heatmap", "predictors") for path in Path().rglob(f"*{name}*")]
        qbet(f"train top_k=all {recipe}")
        assert "Over 6 configurations, Spearman is" in one_line(qbet("report"))


@pytest.mark.parametrize("qubits", range(1, 8))
def test_expressibility_is_the_published_one_up_to_seven_qubits(qubits):
    fidelities = stats.beta(0.7, 2**qubits).rvs(5000, random_state=qubits)
    found = np.histogram(fidelities, 75, (0, 1))[0] / 5000
    haar = -np.diff((1 - np.linspace(0, 1, 76)) ** (2**qubits - 1))
    assert expressibility(fidelities, qubits) == pytest.approx(stats.entropy(found, haar))


def test_expressibility_separates_circuits_at_ten_qubits():
    """Haar states; states of 9 of the qubits; and real states, as a circuit of RY and CNOT gives."""
    shapes = {"haar": (1, 1023), "idle qubit": (1, 511), "real": (0.5, 511.5)}
    found = {name: expressibility(stats.beta(*shape).rvs(5000, random_state=0), 10) for name, shape in shapes.items()}
    assert found["haar"] < 0.01
    assert found["idle qubit"] > 0.1
    assert found["real"] > 0.1
