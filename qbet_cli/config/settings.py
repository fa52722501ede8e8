"""The settings that steer a command."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from qbet_cli.config import limits
from qbet_cli.config.specs import Count, Name, Positive, Seed, Spec

MOSTLY_CONSTANT = 0.95  # a constant share above this is flagged
SELECTION_SWEEP = "select"  # the name of the sweep that `qbet select` makes

# Columns of screen.csv that can rank configurations, and whether a higher value ranks first.
RANKINGS = {
    "auc": True,
    "auc_nonconstant": True,
    "exp": True,
    "ridge": True,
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


class Task(Spec):
    name: Name
    kind: str = Field(pattern=r"^[a-z_]+$")


class Settings(Spec):
    """None of these changes what one trial or one seed gives, but for `seed`, which names it."""

    task: Task
    trials: int = Field(ge=2, le=limits.MAX_TRIALS)
    race: Count | None
    circuit_scores: bool
    ridge: bool
    name: str | None
    seeds: int = Field(ge=1, le=limits.MAX_SEEDS)
    tensorboard: bool
    top_k: Count | Literal["all"] | None
    bottom_k: int = Field(ge=0)
    ridge_k: int = Field(ge=0)
    controls: int | None = Field(ge=0)
    sweep: str | None = Field(alias="from")
    rank_by: str
    baselines: list[str]
    select: Literal["rank", "halving"]
    pilot_budget: float = Field(gt=0, lt=1)
    budget: Positive | Literal["all"] | None
    ablate: bool | Literal["all", "frozen", "unentangled", "twin"] | None
    margin: float = Field(gt=0)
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
    threads: int | None = Field(ge=1, le=limits.MAX_THREADS)
    workers: Count | None
    force: bool
    dry_run: bool

    @model_validator(mode="after")
    def _known_score(self) -> Self:
        if self.rank_by not in RANKINGS:
            raise ValueError(f"rank_by={self.rank_by} is not a score. Choose from: {', '.join(RANKINGS)}")
        return self


SETTING_KEYS = tuple(field.alias or name for name, field in Settings.model_fields.items())
