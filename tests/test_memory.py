"""Work that would not fit is split, or refused at once."""

from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import table, write_molecules
from studies import BRIEF, watching_steps
from tables import write_plants

from qbet_cli.config.specs import Recipe
from qbet_cli.study.launching import Launcher
from qbet_cli.tasks.learner import BaseLearner
from qbet_cli.tasks.optimisers import optimiser_for


@pytest.fixture
def free(monkeypatch):
    return lambda amount: monkeypatch.setattr(Launcher, "free_memory", lambda self: amount)


@pytest.mark.parametrize(
    ("line", "lower"),
    [
        ("train qsam=classical width=1024 depth=32", "Lower width or depth"),
        ("screen qsam=classical width=1024 depth=32", "Lower width or depth"),
        ("select qsam=classical width=1024 depth=32", "Lower width or depth"),
        ("train task=qm9_graph data=molecules.smi generator_widths=[8] epochs=1 epoch_steps=1", "Lower batch_size"),
    ],
)
def test_what_cannot_fit_is_refused_before_any_work(qbet, free, line, lower):
    write_molecules()
    free(1e9 if "1024" in line else 5e6)
    output = qbet(line, 1)
    assert "GB of memory" in output
    assert lower in output
    assert not list(Path().rglob("plan.json"))


@pytest.mark.parametrize("task", ["digits width=8", "qm9_smiles width=8 data=molecules.smi samples=10", "table"])
def test_a_batch_in_parts_gives_the_whole_batchs_result(qbet, monkeypatch, task):
    write_molecules()
    line, parts = f"train task={task} batch_size=null epochs=4 seeds=1 warmup=0", []
    qbet(f"{line} output_dir=whole")
    usual = BaseLearner.descend_in_parts

    def descend(self, loss_of, size, *more, **named):
        parts.append(self.part is not None and self.part < size)
        return usual(self, loss_of, size, *more, **named)

    monkeypatch.setattr(BaseLearner, "descend_in_parts", descend)
    monkeypatch.setattr("qbet_cli.training.memory.PART_BYTES", 300_000)
    qbet(f"{line} output_dir=parts")
    assert sum(parts) == 4
    curves = [np.load(next(Path(each).rglob("arrays.npz"))) for each in ("whole", "parts")]
    for name in ("curve/loss", "curve/val_loss"):
        np.testing.assert_allclose(curves[0][name], curves[1][name], rtol=1e-4)


def test_members_that_do_not_fit_together_train_in_turn(qbet, free):
    line = f"train task=table data={write_plants()} {BRIEF} seeds=4 workers=1"
    qbet(f"{line} output_dir=together")
    free(250_000)
    with watching_steps() as steps:
        qbet(line)
    assert 1 < len(steps) <= 4
    assert table("train", "table").val_loss.tolist() == table("train", "table", "together").val_loss.tolist()


@pytest.mark.parametrize("name", ["adam", "sgd"])
@pytest.mark.parametrize("second_type", [torch.float32, torch.float64])
def test_members_with_their_own_rates_step_as_pytorch_does(name, second_type):
    torch.manual_seed(0)
    options = {"betas": (0.8, 0.99), "weight_decay": 0.1, "warmup": 0, "schedule": "constant", "dropout": 0}
    recipe, rates = Recipe(epochs=1, lr=1, optimizer=name, **options), [0.01, 0.3]
    weights = [torch.randn(2, 3, 4), torch.randn(2, 5, dtype=second_type)]
    alone = [[weight[member].clone() for weight in weights] for member in range(2)]
    theirs = [
        torch.optim.AdamW(own, rate, (0.8, 0.99), weight_decay=0.1)
        if name == "adam"
        else torch.optim.SGD(own, rate, weight_decay=0.1)
        for own, rate in zip(alone, rates, strict=True)
    ]
    ours = optimiser_for(weights, recipe, torch.tensor(rates))
    for _ in range(5):
        gradients = [torch.randn_like(weight) for weight in weights]
        for member, optimiser in enumerate(theirs):
            for weight, gradient in zip(alone[member], gradients, strict=True):
                weight.grad = gradient[member].clone()
            optimiser.step()
        ours.step(gradients, 1.0)
    for place, weight in enumerate(weights):
        torch.testing.assert_close(weight, torch.stack([own[place] for own in alone]), atol=1e-5, rtol=1e-5)
