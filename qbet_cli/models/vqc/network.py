"""The two-qubit circuit's network."""

import math

from torch import Tensor

from qbet_cli.models.building import Builder, CircuitUse, plane_probe
from qbet_cli.models.inits import Init
from qbet_cli.models.layers import WithCircuits
from qbet_cli.models.problems import InputSize, Plane
from qbet_cli.models.vqc import CircuitModel
from qbet_cli.quantum.backends.base import Runner
from qbet_cli.quantum.circuit import Circuit, angle, cnot, feature, rx, ry, rz
from qbet_cli.quantum.plain import Rows


def circuit_of(model: CircuitModel) -> Circuit:
    """RX(πx) on each wire, then layers of Rot on each wire and a CNOT. It measures Z_0."""
    encoding = (rx(0, feature(0, math.pi)), rx(1, feature(1, math.pi)))
    ansatz = []
    for layer in range(model.depth):
        for wire in (0, 1):
            first = 6 * layer + 3 * wire
            ansatz += [rz(wire, angle(first)), ry(wire, angle(first + 1)), rz(wire, angle(first + 2))]
        if model.ablate != "unentangled":
            ansatz.append(cnot(0, 1))
    return Circuit(2, 2, False, encoding, tuple(ansatz), ("ZI",))


class Variational(WithCircuits):
    """p(y = 1) = (1 - ⟨Z_0⟩) / 2, so the score is -⟨Z_0⟩."""

    def __init__(self, model: CircuitModel, problem: Plane, runner: Runner) -> None:
        super().__init__(runner)
        self.angles = self.declare_angles("angles", circuit_of(model), Init(model.init, model.depth), "query")

    def forward(self, x: Rows) -> Tensor:
        (z,) = self.runner.run_rows((self.circuits["angles"],), x, [self.angles])
        return -z[..., 0]


def circuit_uses(model: CircuitModel, size: InputSize) -> list[CircuitUse]:
    return [CircuitUse(circuit_of(model), Init(model.init, model.depth), 1)]


BUILDER = Builder(Variational, plane_probe, circuit_uses)
