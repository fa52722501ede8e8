"""A variational circuit on two qubits, for points in the plane."""

from typing import Literal, Self

from qbet_cli.config.groups import part_of
from qbet_cli.config.model import Ablation
from qbet_cli.config.specs import Depth, InputSize, Part, Values, checked
from qbet_cli.models.plane import PlaneModel


class CircuitModel(PlaneModel):
    depth: Depth
    qubits: Literal[2]
    init: Part

    reads = ("depth", "init")
    in_label = ("depth", "init")

    @classmethod
    def from_values(cls, values: Values, size: InputSize) -> Self:
        own = {"depth": values["depth"], "qubits": 2, "init": part_of("init", values["init"])}
        return checked(cls, own | {"architecture": "vqc"})

    @property
    def name(self) -> str:
        return f"vqc L={self.depth}" if self.init.name == "small_normal" else f"vqc L={self.depth} {self.init.name}"

    @property
    def has_circuit(self) -> bool:
        return True

    @property
    def trains_by_measurement(self) -> bool:
        return True

    @property
    def ablations(self) -> tuple[Ablation, ...]:
        """With frozen angles there would be nothing to train."""
        return ("unentangled",)


MODEL = CircuitModel
