"""Wrote format_1.zip. It runs under release 0.1.0 (commit 9b5c178), in an empty folder."""

import os
import shlex
import shutil
from itertools import product
from pathlib import Path

import numpy as np
import torch

from qbet_cli import load_model, load_results
from qbet_cli.commands.main import main
from qbet_cli.training import jobs
from qbet_cli.training.progress import Progress

PARTS = """
import pennylane as qml
import torch
from torch import nn

from qbet_cli.quantum import angle, cz, ry


def ladder(qubits, reps):
    return [*(ry(wire, angle(wire)) for wire in range(qubits)), cz(0, 1)]


class Plain(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.value = nn.Linear(width, width)

    def forward(self, queries, context, mask):
        return (queries @ context.mT).softmax(-1) @ self.value(context)


class Layered(Plain):
    def __init__(self, width):
        super().__init__(width)

        def circuit(inputs, angles):
            qml.AngleEmbedding(inputs, range(2))
            qml.BasicEntanglerLayers(angles, range(2))
            return qml.expval(qml.Z(0))

        self.layer = qml.qnn.TorchLayer(qml.QNode(circuit, qml.device("default.qubit", wires=2)), {"angles": (1, 2)})
        self.register_buffer("offset", torch.randn(width))

    def forward(self, queries, context, mask):
        gate = self.layer(queries[..., :2].reshape(-1, 2)).reshape(*queries.shape[:2], 1)
        return super().forward(queries, context, mask) * gate + self.offset
"""
FILES = {
    "configs/parts.py": PARTS,
    "configs/ansatz/ladder.yaml": "file: parts.py\nfunction: ladder\n",
    "configs/qsam/plain.yaml": "file: parts.py\nfunction: Plain\n",
    "configs/qsam/layered.yaml": "file: parts.py\nfunction: Layered\n",
    "molecules.smi": "\n".join(map("".join, product(["C", "CC", "N", "OC"], ["C", "C(C)", "C(=O)"], "CNO"))),
}
SMALL, QUICK = "width=4 depth=1", "patches=4 epochs=2 seeds=1"
GAN = "generator_widths=[8] convolution_widths=[4,4] aggregation_width=4 dense_widths=[4] epoch_steps=3"
COMMANDS = [
    f"screen {SMALL} qsam=classical,v1,canonical reps=1 init=normal trials=100 circuit_scores=true name=first -m",
    f"train top_k=1 select=halving pilot_budget=0.3 {QUICK}",
    f"train top_k=1 controls=0 {QUICK} seeds=2 dropout=0.1 flip=true",
    f"train {SMALL} {QUICK} qsam=canonical reps=1 init=normal",
    "train ablate=all",
    "evaluate shots=64 examples=4",
    f"screen {SMALL} qsam=v1,plain,layered measurement=probs ansatz=ladder reps=1 init=xavier trials=20 name=own -m",
    f"train top_k=all {QUICK} lr=0.01",
    f"train task=qm9_smiles {SMALL} data=molecules.smi epochs=30 warmup=2 seeds=1 samples=50",
    f"train task=qm9_graph {GAN} data=molecules.smi epochs=2 seeds=1 samples=50 validation_samples=50",
    "screen task=xor trials=20 init=small_normal depth=2 -m",
    "train task=xor depth=2 shots=null,32 per_cluster=5 epochs=10 seeds=1 -m",
    "report",
]
INPUTS = {
    "digits": torch.arange(128.0).view(2, 1, 8, 8) % 17,
    "qm9_smiles": torch.tensor([[0, 1, 2], [0, 3, 1]]),
    "qm9_graph": torch.linspace(-1, 1, 60).view(2, 5, 6),
    "xor": torch.tensor([[0.1, 0.9], [0.8, 0.7]]),
}

for name, text in FILES.items():
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
for line in COMMANDS:
    assert main(shlex.split(line)) == 0, line

outputs = {}
for row in load_results().train.itertuples():
    found = load_model(row.id)(INPUTS[row.task])
    outputs[row.id] = (found[0] if isinstance(found, tuple) else found).detach().numpy()
np.savez("model_outputs.npz", **outputs, **{task: x.numpy() for task, x in INPUTS.items()})

# A run that is interrupted, and the same one undisturbed.
line, advance = shlex.split(f"train {SMALL} {QUICK} lr=0.02"), Progress.advance
assert main([*line, "output_dir=undisturbed"]) == 0


def interrupted(self):
    if self.step == 14:
        raise KeyboardInterrupt
    return advance(self)


Progress.advance, jobs.SAVE_SECONDS = interrupted, 0
assert main(line) == 130

shutil.move("outputs/report/manifest.json", "manifest.json")
shutil.rmtree("outputs/report")
for lock in Path().rglob(".lock"):
    os.remove(lock)
shutil.make_archive("../format_1", "zip")
