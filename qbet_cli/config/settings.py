"""The settings that steer a command, and one fully composed configuration."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError

from qbet_cli.config import limits
from qbet_cli.config.specs import Backend, Count, Model, Name, Probe, Recipe, Run, Screening, Seed, Spec
from qbet_cli.errors import QbetError

T = TypeVar("T", bound=BaseModel)

MOSTLY_CONSTANT = 0.95  # a constant share above this is flagged

# Columns of screen.csv that can rank configurations, and whether a higher value ranks first.
RANKINGS = {
    "auc": True,
    "auc_nonconstant": True,
    "exp": True,
    "constant": False,
    "expressibility": False,
    "entanglement": True,
    "gradient_variance": True,
    "attention_params": True,
    "total_params": True,
    "qubits": False,
    "circuits": False,
    "two_qubit_gates": False,
}


def checked(kind: type[T], values: dict[str, Any], prefix: str = "") -> T:
    """Validate, and name each bad setting as a user would type it."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        faults: dict[str, list[str]] = {}
        for fault in error.errors():
            name = prefix + str(fault["loc"][0]) if fault["loc"] else ""
            name = name.replace("probe.n_bits", "n_bits").replace("backend.shots", "shots")
            # The value of an unknown setting is not repeated: it may be a secret.
            bare = fault["type"] in ("missing", "extra_forbidden") or not name
            given = name if bare else f"{name}={fault['input']}"
            why = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
            why = {"extra_forbidden": "there is no such setting", "missing": "it must be set"}.get(fault["type"], why)
            faults.setdefault(given, []).append(why)
        raise QbetError("\n".join(f"{k}: {', or '.join(v)}.".removeprefix(": ") for k, v in faults.items())) from error


class Task(Spec):
    name: Name
    kind: str = Field(pattern=r"^[a-z_]+$")


class Settings(Spec):
    """None of these changes what one trial or one seed gives, but for `seed`, which names it."""

    task: Task
    trials: int = Field(ge=2, le=limits.MAX_TRIALS)
    race: Count | None
    circuit_scores: bool
    name: str | None
    seeds: int = Field(ge=1, le=limits.MAX_SEEDS)
    tensorboard: bool
    top_k: Count | Literal["all"] | None
    bottom_k: int = Field(ge=0)
    controls: int | None = Field(ge=0)
    sweep: str | None = Field(alias="from")
    rank_by: str
    select: Literal["rank", "halving"]
    pilot_budget: float = Field(gt=0, lt=1)
    ablate: bool | Literal["all", "frozen", "unentangled"] | None
    model: str | None
    examples: int | None = Field(ge=1, le=100_000)
    repeat: int = Field(ge=0)
    confirm: bool
    count: int = Field(ge=1, le=limits.MAX_SAMPLES)
    out: Path | None
    seed: Seed
    data: str | None
    output_dir: Path
    device: str | None
    threads: Count | None
    workers: Count | None
    force: bool
    dry_run: bool


@dataclass(frozen=True)
class Point:
    """One combination of a command's values."""

    settings: Settings
    model: Model
    probe: Probe
    backend: Backend
    recipe: Recipe
    options: Spec  # the task's own

    def _shared(self, model: Model) -> dict[str, Any]:
        backend = self.backend if model.has_circuit else Backend()
        return {"task": self.settings.task.name, "model": model, "backend": backend}

    def screening(self) -> Screening:
        return Screening(**self._shared(self.model), seed=self.settings.seed, probe=self.probe)

    def runs(self, data: str, model: Model | None = None) -> list[Run]:
        shared, first = self._shared(model or self.model), self.settings.seed
        shared |= {"kind": self.settings.task.kind, "options": self.options.model_dump(mode="json")}
        return [Run(**shared, seed=first + i, data=data, recipe=self.recipe) for i in range(self.settings.seeds)]
