"""QBET itself, and two peers that share its plain PyTorch layers: TorchLayer, and batched PyTorch."""

from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
import torch
from cases import Work, check_input, learner_of
from torch import Tensor

from qbet_cli.models.machine import pytorch_threads
from qbet_cli.quantum.backends.base import Runner
from qbet_cli.quantum.circuit import Circuit
from qbet_cli.quantum.plain import normalised, simulate
from qbet_cli.screening.trials import Prober
from qbet_cli.study.points import Point


class Plain(Runner):
    def run_rows(self, circuits: tuple[Circuit, ...], x: Tensor, angles: Sequence[Tensor]) -> list[Tensor]:
        return simulate(circuits, x, angles)


class TorchLayers(Runner):
    """One TorchLayer for each circuit, built once, with all tokens as one broadcast batch."""

    def __init__(self) -> None:
        self.layers: dict[Circuit, Any] = {}

    def _layer(self, circuit: Circuit) -> Any:
        import pennylane as qml

        from qbet_cli.quantum.backends.pennylane import measurements, operations

        def describe(inputs: Tensor, angles: Tensor) -> Any:
            operations(circuit, inputs, angles)
            found = measurements(circuit)
            return found if len(found) > 1 else found[0]

        if circuit not in self.layers:
            node = qml.QNode(describe, qml.device("default.qubit", wires=circuit.qubits), diff_method="backprop")
            self.layers[circuit] = qml.qnn.TorchLayer(node, {"angles": circuit.angles})
        return self.layers[circuit]

    def run_rows(self, circuits: tuple[Circuit, ...], x: Tensor, angles: Sequence[Tensor]) -> list[Tensor]:
        outputs = []
        for circuit, own in zip(circuits, angles, strict=True):
            layer, members = self._layer(circuit), []
            for rows, weights in zip(normalised(x) if circuit.amplitude else x, own, strict=True):
                layer.qnode_weights["angles"] = weights
                members.append(layer(rows).reshape(len(rows), -1))
            outputs.append(torch.stack(members).to(x))
        return outputs


def _use(model: torch.nn.Module, contender: str) -> None:
    if contender != "qbet":
        runner = Plain() if contender == "pytorch" else TorchLayers()
        for module in model.modules():
            if hasattr(module, "runner"):
                module.runner = runner


def screening(point: Point, contender: str, device: torch.device) -> Work:
    """QBET's time includes drawing the weights."""
    prober = Prober(point.screening(), device)
    _use(prober.probe, contender)
    chunk = 1 if contender == "torchlayer" and point.model.has_circuit else prober.chunk
    starts = count(0, chunk)
    return Work(
        lambda: prober.tables(range(start := next(starts), start + chunk)),
        chunk,
        lambda: prober.logits(range(1)).cpu().numpy(),
    )


def training(point: Point, contender: str, device: torch.device) -> Work:
    learner, steps = learner_of(point, device), count()
    _use(learner.network, contender)
    with torch.no_grad():
        out = learner.network(learner.for_all(x := check_input(learner)))
        if learner.runs[0].kind == "graphs":
            out = learner.critic(*(each.softmax(-1) for each in out))
    assert len(x) == out.shape[1]

    def run() -> None:
        with pytorch_threads(1 if contender == "qbet" else torch.get_num_threads()):  # As in a training job.
            learner.train_step(next(steps) % learner.steps)

    return Work(run, 1, lambda: np.asarray(out[0].cpu()))
