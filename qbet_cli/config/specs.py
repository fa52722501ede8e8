"""What a result depends on. A result's id is a hash of its spec."""

import hashlib
import json
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from qbet_cli.config import limits

# Raise this with any change that moves results. tests/test_golden.py fails until it is raised.
NUMERICS = 1

Architecture = Literal["encoder", "decoder", "sam_gan", "logistic", "mlp", "vqc"]
TRANSFORMERS = ("encoder", "decoder", "sam_gan")
Ablation = Literal["frozen", "unentangled"]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Name = Annotated[str, Field(pattern=r"^\w[\w .+-]{0,79}$")]  # safe as a folder's name
Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


class Spec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def plain(self) -> dict[str, Any]:
        """As JSON values. Unset fields are left out, so a new optional field changes no id."""
        return self.model_dump(mode="json", exclude_none=True)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Part(Spec):
    """An encoding, ansatz, init or attention module: a built-in function, or one in a user's file."""

    name: str
    function: str
    options: dict[str, Any] = {}
    file: str | None = None
    digest: str | None = None  # of the file's contents


class Model(Spec):
    """One point of the design space. What does not apply to it is None."""

    architecture: Architecture
    width: int | None = Field(default=None, ge=1, le=limits.MAX_WIDTH)
    depth: int | None = Field(default=None, ge=1, le=limits.MAX_DEPTH)
    ffn_ratio: int | None = Field(default=None, ge=1, le=16)
    activation: Literal["sigmoid", "tanh"] | None = None
    init_std: Positive | None = None
    qsam: str | None = None  # a label: the fields below define the attention
    module: Part | None = None
    encoding: Part | None = None
    qubits: Count | None = None
    query_key: Literal["z0", "z", "anticommuting", "paulis"] | None = None
    scores: Literal["dot", "gaussian"] | None = None
    measurement: Literal["probs", "paulis", "z"] | None = None
    ansatz: Part | None = None
    reps: int | None = Field(default=None, ge=0, le=limits.MAX_REPS)
    init: Part | None = None
    ablate: Ablation | None = None

    @property
    def has_circuit(self) -> bool:
        return self.qubits is not None

    @property
    def id(self) -> str:
        return digest(self.but(qsam=None).plain())

    @property
    def label(self) -> str:
        if self.architecture in TRANSFORMERS:
            words = [self.qsam]
            if self.encoding and self.ansatz and self.init:
                usual = (
                    "feature_map" if self.qsam == "canonical" else "angle" if "gan_" in f"{self.qsam}" else "amplitude"
                )
                words += [self.encoding.name if self.encoding.name != usual else None, self.measurement]
                words += [self.ansatz.name if self.ansatz.name != "yz_circular" else None]
                words += [f"r{self.reps}", self.init.name]
        else:
            words = [self.architecture, f"h={self.width}" if self.width else None]
            words += [f"L={self.depth}" if self.depth else None, "tanh" if self.activation == "tanh" else None]
            words += [self.init.name if self.init and self.init.name != "small_normal" else None]
        return " ".join(word for word in (*words, self.ablate) if word)


class Probe(Spec):
    n_bits: int = Field(ge=2, le=limits.MAX_BITS)
    readout: Literal["class", "last", "mean", "flatten"] | None = None
    input: Literal["tokens", "single"] | None = None
    values: tuple[float, float]


class Backend(Spec):
    name: Literal["native", "pennylane", "aer", "ibm_fake", "ibm"] = "native"
    shots: int | None = Field(default=None, ge=1, le=limits.MAX_SHOTS)
    device: str | None = None
    optimization_level: int | None = Field(default=None, ge=0, le=3)

    @property
    def label(self) -> str:
        return " ".join(filter(None, (self.name, self.device, f"{self.shots} shots" if self.shots else None)))


class Recipe(Spec):
    epochs: Count
    lr: Positive
    batch_size: int | None = Field(default=None, ge=1, le=limits.MAX_BATCH)
    optimizer: Literal["adam", "sgd"]
    betas: tuple[Annotated[float, Field(ge=0, lt=1)], Annotated[float, Field(ge=0, lt=1)]]
    weight_decay: float = Field(ge=0)
    warmup: int = Field(ge=0)
    schedule: Literal["cosine", "constant"]
    dropout: float = Field(ge=0, lt=1)


class Result(Spec):
    task: Name
    model: Model
    backend: Backend
    seed: Seed
    numerics: int = NUMERICS

    @property
    def id(self) -> str:
        return digest(self.plain() | {"model": self.model.id})

    @property
    def label(self) -> str:
        return self.model.label + (f" ({self.backend.shots} shots)" if self.backend.shots else "")


class Screening(Result):
    """A probe of one model. The number of trials is not part of it."""

    probe: Probe


class Run(Result):
    """One model trained with one seed."""

    kind: str
    options: dict[str, Any]
    data: str  # a digest of the data's contents
    recipe: Recipe
