"""A transformer's settings: which combinations are valid, and which build the same model."""

from typing import ClassVar, Literal, Self

from pydantic import Field

from qbet_cli.config.model import Ablation, Model
from qbet_cli.config.specs import Count, Depth, InputSize, Part, Probe, Reps, Values, Width, checked
from qbet_cli.errors import InvalidCombination, QbetError
from qbet_cli.models.transformer.variants import Circuits, QueryKey, Scores, attention_fields, usual_encodings


class Transformer(Model):
    width: Width
    depth: Depth
    ffn_ratio: int = Field(ge=1, le=16)
    norm: Literal["post", "pre"] = "post"
    gain: bool = False  # a learned factor on the attention's output, which starts at 1
    qsam: str | None = None  # only a name: the fields below define the attention
    module: Part | None = None  # a user's own attention
    scores: Scores | None = None
    # The fields of `Circuits`, for quantum attention:
    encoding: Part | None = None
    qubits: Count | None = None
    query_key: QueryKey | None = None
    measurement: Literal["probs", "paulis", "z"] | None = None
    ansatz: Part | None = None
    reps: Reps | None = None
    init: Part | None = None

    size = ("width", "depth", "ffn_ratio")
    block: ClassVar[tuple[str, ...]] = (*size, "norm", "gain")  # the settings that hold whatever the attention is
    reads = (*block, "qsam", "encoding", "measurement", "ansatz", "init", "reps", "qubits")
    training_only = ("gain",)
    ridge_draws = 4
    in_label = ("norm", "qsam", "module", "encoding", "measurement", "ansatz", "reps", "init")

    # What the architectures on this trunk differ in:
    has_class_token: ClassVar[bool] = False
    learns_positions: ClassVar[bool] = True  # or else they are sinusoids
    looks_up_tokens: ClassVar[bool] = False  # its input is token numbers, and not vectors
    readout: ClassVar[str]  # the usual one of its probe

    @classmethod
    def from_values(cls, values: Values, size: InputSize) -> Self:
        """Settings that do not apply are checked and then dropped, so that equal models are equal."""
        shell = {name: values[name] for name in cls.block} | {"architecture": values["architecture"]["name"]}
        width = checked(cls, shell | {"reps": values["reps"], "qubits": values["qubits"]}).width
        return checked(cls, shell | attention_fields(values, width))

    @property
    def circuits(self) -> Circuits:
        return Circuits(**{name: getattr(self, name) for name in Circuits.model_fields})

    @property
    def has_circuit(self) -> bool:
        return self.encoding is not None and self.ablate != "twin"

    @property
    def name(self) -> str:
        words = [str(self.qsam), *(self._circuit_words() if self.encoding else [])]
        return " ".join([*words, "norm=pre"] if self.norm == "pre" else words)

    def _circuit_words(self) -> list[str]:
        parts, words = self.circuits, []
        if parts.encoding.name != usual_encodings().get(self.qsam, "amplitude"):
            words.append(parts.encoding.name)
        words.append(parts.measurement)
        if parts.ansatz.name != "yz_circular":
            words.append(parts.ansatz.name)
        return [*words, f"r{parts.reps}", parts.init.name]

    @property
    def family(self) -> str:
        return f"{self.encoding.name} with {self.measurement}" if self.encoding else self.name

    @property
    def ablations(self) -> tuple[Ablation, ...]:
        return ("frozen", "unentangled", "twin") if self.has_circuit else ()

    def baselines(self) -> list[Model]:
        """The classical transformer with the same blocks."""
        shell = {name: getattr(self, name) for name in ("architecture", *self.block)}
        return [type(self)(**shell, qsam="classical", scores="dot")]

    def fitted_probe(self, probe: Probe, size: InputSize) -> Probe:
        if probe.readout is None or probe.input is None:
            raise QbetError("probe.readout and probe.input need values.")
        if probe.readout == "class" and not self.has_class_token:
            raise InvalidCombination(
                f"architecture={self.architecture} has no class token. Use probe.readout=last, mean or flatten."
            )
        if probe.input == "single" and not self.has_class_token:  # There is one token, and every readout reads it.
            return probe.but(readout=self.readout)
        return probe.but(values=(0.0, 1.0)) if self.looks_up_tokens else probe

    def is_usual(self, probe: Probe) -> bool:
        return super().is_usual(probe) and (probe.readout, probe.input, probe.values) == (
            self.readout,
            "tokens",
            (0, 1),
        )

    def group_of(self, field: str) -> str:
        return "qsam" if field in ("module", "query_key", "scores") else field

    def hashed(self) -> Values:
        return {name: value for name, value in super().hashed().items() if name != "qsam"}
