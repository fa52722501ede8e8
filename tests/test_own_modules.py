"""A user's own attention module, through the commands."""

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import drawn, point, table
from studies import (
    BRIEF,
    TINY,
    one_line,
    watching_steps,
    without_figures,
    write_files,
)

from qbet_cli import load_model
from qbet_cli.models.building import probe_for
from qbet_cli.quantum.backends.native import Native

PARTS = """
import torch
from torch import nn

COMMON = nn.Linear(4, 4)


class Plain(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.value = nn.Linear(width, width)

    def forward(self, queries, context, mask):
        return (queries @ context.mT).softmax(-1) @ self.value(context)


class Layered(Plain):
    def __init__(self, width):
        import pennylane as qml

        super().__init__(width)

        def circuit(inputs, angles):
            qml.AngleEmbedding(inputs, range(2))
            qml.BasicEntanglerLayers(angles, range(2))
            return qml.expval(qml.Z(0) @ qml.Z(1)), qml.expval(qml.Z(1))

        self.layer = qml.qnn.TorchLayer(qml.QNode(circuit, qml.device("default.qubit", wires=2)), {"angles": (1, 2)})

    def forward(self, queries, context, mask):
        measured = self.layer(queries[..., :2].flatten(0, 1))
        return measured.reshape(*queries.shape[:2], 2).repeat(1, 1, 2) + super().forward(queries, context, mask)


class Modal(Plain):
    def __init__(self, width):
        super().__init__(width)
        self.norm, self.dropout = nn.BatchNorm1d(width), nn.Dropout(0.5)
        self.register_buffer("examples", torch.zeros(()))

    def forward(self, queries, context, mask):
        if self.training:
            self.examples = self.examples + len(queries)
        return self.dropout(self.norm(super().forward(queries, context, mask).mT).mT)


class NotForTraining(Plain):
    def forward(self, queries, context, mask):
        assert not self.training, "it is in train mode"
        return super().forward(queries, context, mask)


class Idle(Plain):
    def __init__(self, width):
        super().__init__(width)
        self.unused = nn.Parameter(torch.ones(1))


class Sharing(Plain):
    def __init__(self, width):
        super().__init__(width)
        self.value = COMMON
"""
OWN = "trunk.blocks.0.attention.own/"


@pytest.fixture(autouse=True)
def modules(own_folder):
    names = ("Plain", "Layered", "Modal", "NotForTraining", "Idle", "Sharing")
    write_files({f"configs/qsam/{name}.yaml": f"file: parts.py\nfunction: {name}\n" for name in names})
    write_files({"configs/parts.py": PARTS})


def weights(run, folder="outputs"):
    return dict(np.load(f"{folder}/digits/train/{run}/weights.npz"))


def test_a_torch_layers_angles_differ_between_trials_and_are_used():
    found = point(f"{TINY} qsam=Layered")
    probe = drawn(probe_for(found.model, found.probe, Native()), 3)
    angles = probe.get_parameter(f"{OWN}layer/angles")
    assert len(angles.unique()) == 6
    with torch.no_grad():
        before = probe()
        angles[1] += 1
        assert (probe() != before).any(1).tolist() == [False, True, False]


def test_a_torch_layer_trains_and_makes_a_hybrid(qbet):
    designs = f"{TINY} qsam=Layered,Plain reps=1 init=xavier -m"
    qbet(f"screen {designs} trials=2")
    qbet(f"train {designs} {BRIEF} lr=0.05 warmup=0")
    for name in ("screen", "train"):
        assert table(name).set_index("qsam").hybrid.to_dict() == {"Layered": True, "Plain": False}
    with without_figures():
        assert "the best hybrid (Layered, " in one_line(qbet("report"))

    qbet(f"train {TINY} qsam=Layered {BRIEF} lr=1e-12")
    runs = table("train").query("qsam == 'Layered'").sort_values("lr").id
    first, trained = (weights(run)[f"{OWN}layer/angles"] for run in runs)
    assert 1e-4 < abs(trained - first).min() <= abs(trained - first).max() < 0.5
    layer = load_model(runs.iloc[1]).network.trunk.blocks[0].attention.instance(0).layer
    np.testing.assert_array_equal(layer.qnode_weights["angles"].detach(), trained)


def test_a_module_trains_in_train_mode_and_resumes_exactly_with_its_buffers(qbet):
    line = f"train {TINY} qsam=Modal {BRIEF}"
    qbet(f"{line} output_dir=calm")
    with watching_steps(stop_at=3):
        qbet(line, 130)
    with watching_steps() as steps:
        qbet(line)
    assert steps == [3, 4, 5]
    rows, calm = (table("train", folder=folder).drop(columns="seconds") for folder in ("outputs", "calm"))
    pd.testing.assert_frame_equal(rows, calm, check_exact=True)
    stored = weights(rows.id[0])
    np.testing.assert_equal(stored, weights(rows.id[0], "calm"))
    assert stored[f"{OWN}examples"] == 1294  # each training image once, and neither padding nor validation
    assert stored[f"{OWN}norm/running_mean"].all()

    model, images = load_model(rows.id[0]), torch.arange(192.0).view(3, 1, 8, 8) % 17
    norm = model.network.trunk.blocks[0].attention.instance(0).norm
    np.testing.assert_array_equal(norm.running_mean, stored[f"{OWN}norm/running_mean"])
    torch.testing.assert_close(model(images)[:1], model(images[:1]))


def test_a_probe_stays_in_eval_mode(qbet):
    assert "it is in train mode" in qbet(f"train {TINY} qsam=NotForTraining {BRIEF}", 1)
    qbet(f"screen {TINY} qsam=NotForTraining trials=4")
    assert table("screen").trials.tolist() == [4]


def test_a_parameter_without_gradient_is_named_once(qbet):
    output = qbet(f"train {TINY} qsam=Idle,Plain reps=1 init=xavier {BRIEF} -m")
    assert "warning: Idle: the parameter unused gets no gradient" in output
    assert output.count("warning") == 1


def test_a_parameter_that_trials_share_is_named_once(qbet):
    output = qbet(f"screen {TINY} qsam=Sharing,Plain reps=1 init=xavier trials=4 -m")
    assert "warning: Sharing: the parameter value.weight, value.bias is the same object in every trial" in output
    assert output.count("warning") == 1
