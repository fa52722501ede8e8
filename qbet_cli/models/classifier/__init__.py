"""The variational classifier: a front, a circuit and a linear head, for any number of classes."""

import math
from typing import NamedTuple, Self

from qbet_cli.config.groups import group_option, part_of
from qbet_cli.config.limits import MAX_QUBITS
from qbet_cli.config.model import Ablation, Model
from qbet_cli.config.specs import InputSize, Values, checked
from qbet_cli.errors import InvalidCombination
from qbet_cli.models.problems import Features, Images
from qbet_cli.models.variational.settings import Layout

MOST_USUAL_QUBITS = 8
MOST_ENCODED = 4096  # numbers, by rotations, for one sample
_USUAL = {"ansatz": "strongly_entangling", "measurement": "z", "init": "normal"}  # A label leaves these out.


class Preset(NamedTuple):
    front: str
    encoding: str
    reupload: bool
    measurement: str


# The well-known points. Each has a file in configs/architecture.
PRESETS = {
    Preset("scaled", "angle", True, "z"): "reuploading",
    Preset("dense", "angle", False, "z"): "dressed",
    Preset("fixed", "iqp", False, "z"): "iqp",
    Preset("fixed", "amplitude", False, "z0"): "circuit_centric",
}


class ClassifierModel(Layout, Model):
    solves = (Features, Images)
    reads = ("front", "encoding", "reupload", "ansatz", "qubits", "reps", "measurement", "init")
    in_label = (*reads, "preset")

    @classmethod
    def from_values(cls, values: Values, size: InputSize) -> Self:
        own = {
            "architecture": "classifier",
            "front": values["front"],
            "encoding": part_of("encoding", values["encoding"] or group_option("encoding", "angle")),
            "reupload": values["reupload"],
            "ansatz": part_of("ansatz", values["ansatz"]),
            "qubits": 1 if values["qubits"] is None else values["qubits"],
            "reps": values["reps"],
            "measurement": values["measurement"]["name"] if values["measurement"] else _USUAL["measurement"],
            "init": part_of("init", values["init"]),
        }
        model = checked(cls, own)
        if values["qubits"] is None:
            model = model.but(qubits=model._usual_qubits(size.features))
        model._check(size.features)
        return model

    def _usual_qubits(self, features: int) -> int:
        if self.front in ("dense", "pca"):
            return 4
        if self.is_amplitude:
            return features.bit_length()  # with room for the constant
        on_a_wire = {"angle": 3, "feature_map": 2}.get(self.encoding.function, 1)
        return min(MOST_USUAL_QUBITS, max(2, math.ceil(features / on_a_wire)))

    def _check(self, features: int) -> None:
        if self.qubits > MAX_QUBITS:
            raise InvalidCombination(f"It needs {self.qubits} qubits, and the limit is {MAX_QUBITS}. Lower qubits.")
        if self.reupload and (self.is_amplitude or self.reps == 0):
            raise InvalidCombination("reupload=true needs reps=1 or more, and an encoding other than amplitude.")
        if self.is_amplitude and self.upload_width(features) + self.adds_constant > 2**self.qubits:
            raise InvalidCombination(
                f"{self.qubits} qubits hold {2**self.qubits} amplitudes, too few for {features} features and a "
                "constant. Raise qubits, or use front=dense or front=pca."
            )
        encoded = self.upload_width(features) * (self.reps if self.reupload else 1)
        if not self.is_amplitude and encoded > MOST_ENCODED:
            raise InvalidCombination(
                f"front={self.front} would encode {encoded:,} numbers, and the limit is {MOST_ENCODED:,}. "
                "Use front=dense or front=pca."
            )

    @property
    def preset(self) -> str | None:
        return PRESETS.get(Preset(self.front, self.encoding.name, self.reupload, self.measurement))

    @property
    def family(self) -> str:
        return f"{self.front} {self.encoding.name} reupload" if self.reupload else f"{self.front} {self.encoding.name}"

    @property
    def name(self) -> str:
        chosen = {"ansatz": self.ansatz.name, "init": self.init.name}
        if not self.preset:
            chosen["measurement"] = self.measurement
        unusual = [name for axis, name in chosen.items() if name != _USUAL[axis]]
        return " ".join([self.preset or self.family, f"q{self.qubits}", f"r{self.reps}", *unusual])

    @property
    def has_circuit(self) -> bool:
        return self.ablate != "twin"

    @property
    def trains_by_measurement(self) -> bool:
        return self.front in ("fixed", "pca")

    @property
    def ablations(self) -> tuple[Ablation, ...]:
        return ("frozen", "unentangled", "twin") if self.qubits > 1 else ("frozen", "twin")

    def columns(self) -> Values:
        return super().columns() | {"preset": self.preset}


MODEL = ClassifierModel
