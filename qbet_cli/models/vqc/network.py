"""The two-qubit circuit's network: one point of the variational network, with no head."""

import math

from torch import Tensor

from qbet_cli.config.specs import InputSize, Part
from qbet_cli.models.building import Builder, CircuitUse
from qbet_cli.models.probes import plane_probe
from qbet_cli.models.problems import Plane
from qbet_cli.models.variational.network import Variational, circuit_of, init_of
from qbet_cli.models.variational.settings import Layout
from qbet_cli.models.vqc import CircuitModel
from qbet_cli.quantum.backends.base import Runner


def layout_of(model: CircuitModel) -> Layout:
    """RX(πx) on each wire, then layers of Rot on each wire and CNOT(0, 1). It measures Z_0."""
    return Layout(
        front="fixed",
        encoding=Part(name="angle", function="angle", options={"factor": math.pi}),
        reupload=False,
        ansatz=Part(name="strongly_entangling", function="strongly_entangling", options={"ring": False}),
        qubits=model.qubits,
        reps=model.depth,
        measurement="z0",
        init=model.init,
    )


class Score(Variational):
    """p(y = 1) = (1 - ⟨Z_0⟩) / 2, so the score is -⟨Z_0⟩."""

    def __init__(self, model: CircuitModel, problem: Plane, runner: Runner) -> None:
        super().__init__(layout_of(model), 2, runner, model.ablate)

    def forward(self, x: Tensor) -> Tensor:
        return -super().forward(x)[..., 0]


def circuit_uses(model: CircuitModel, size: InputSize) -> list[CircuitUse]:
    layout = layout_of(model)
    return [CircuitUse(circuit_of(layout, 2, model.ablate), init_of(layout), 1)]


BUILDER = Builder(Score, plane_probe, circuit_uses)
