"""The frozen, typed pieces that a result's identity is made of."""

import hashlib
import json
import math
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from qbet_cli.config import limits
from qbet_cli.errors import QbetError

# Raise this with any change that moves results. tests/test_golden.py fails until it is raised.
NUMERICS = 1
USUAL_SHOTS = 1024  # what a device takes unless it is told otherwise
SECONDS_AN_EXECUTION = 0.00035  # of one shot of one circuit on a QPU, by IBM's rule

Values = dict[str, Any]  # settings as Hydra composes them, before they are checked
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Name = Annotated[str, Field(pattern=r"^\w[\w .+-]{0,79}$")]  # safe as a folder's name
Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
Width = Annotated[int, Field(ge=1, le=limits.MAX_WIDTH)]
Depth = Annotated[int, Field(ge=1, le=limits.MAX_DEPTH)]
Reps = Annotated[int, Field(ge=0, le=limits.MAX_REPS)]


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def checked[T: BaseModel](kind: type[T], values: Values, prefix: str = "") -> T:
    """Validate, and name each bad setting as a user would type it."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        reasons: dict[str, list[str]] = {}
        for fault in error.errors():
            setting, reason = _explained(fault, prefix)
            reasons.setdefault(setting, []).append(reason)
        lines = [f"{setting}: {', or '.join(listed)}.".removeprefix(": ") for setting, listed in reasons.items()]
        raise QbetError("\n".join(lines)) from error


def _explained(fault: Any, prefix: str) -> tuple[str, str]:
    """A setting with its value, and what is wrong with it."""
    name = prefix + str(fault["loc"][0]) if fault["loc"] else ""
    name = name.replace("probe.n_bits", "n_bits").replace("backend.shots", "shots")
    if fault["type"] == "extra_forbidden":  # Its value is not repeated: it may be a secret.
        return name, "there is no such setting"
    if fault["type"] == "missing":
        return name, "it must be set"
    if name and fault["input"] is None:
        return f"{name}=null", "it needs a value"
    reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return f"{name}={fault['input']}" if name else "", reason


class Spec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def plain(self) -> Values:
        """As JSON values. Unset fields are left out, so a new optional field changes no id."""
        return self.model_dump(mode="json", exclude_none=True)

    def fields(self) -> Values:
        return {name: getattr(self, name) for name in type(self).model_fields}

    def but(self, **changes: Any) -> Self:
        """A changed copy. Unlike `model_copy`, it keeps no cached property."""
        return self.model_construct(**(self.fields() | changes))


class Part(Spec):
    """An encoding, ansatz, init or module: a built-in function, or one of the user's."""

    name: str
    function: str
    options: dict[str, Any] = {}
    file: str | None = None  # in the user's config folder
    in_memory: bool | None = None  # the function was handed over in Python, and has no file
    digest: str | None = None  # of the file. Only format 1 has it, where it is part of the id.

    @property
    def is_own(self) -> bool:
        return bool(self.file or self.in_memory)


class Probe(Spec):
    n_bits: int = Field(ge=2, le=limits.MAX_BITS)
    readout: Literal["class", "last", "mean", "flatten"] | None = None
    input: Literal["tokens", "single"] | None = None
    values: tuple[float, float]
    shape: tuple[int, ...] | None = None  # of the input that the bits are spread over, if it is no vector


class Backend(Spec):
    name: Literal["native", "pennylane", "aer", "ibm_fake", "ibm"] = "native"
    shots: int | None = Field(default=None, ge=1, le=limits.MAX_SHOTS)
    device: str | None = None
    optimization_level: int | None = Field(default=None, ge=0, le=3)

    @property
    def label(self) -> str:
        words = [self.name, self.device, f"{self.shots} shots" if self.shots else None]
        return " ".join(word for word in words if word)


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


class InputSize(NamedTuple):
    """How large one sample is. It sets what a sample costs on hardware, and which designs suit it."""

    tokens: int = 1
    shape: tuple[int, ...] = (1,)

    @property
    def features(self) -> int:
        return math.prod(self.shape)
