"""What a result depends on. Its id is a hash of that."""

from functools import cached_property
from typing import Any

from pydantic import field_serializer, field_validator

from qbet_cli.config.model import Model, model_class
from qbet_cli.config.specs import NUMERICS, Backend, Name, Probe, Recipe, Seed, Spec, Values, digest


class Identity(Spec):
    task: Name
    model: Model
    backend: Backend
    seed: Seed
    numerics: int = NUMERICS
    revision: int | None = None  # counts the results of this job that edits to the code have outdated

    @field_validator("model", mode="before")
    @classmethod
    def _of_its_architecture(cls, model: Any) -> Any:
        return model_class(model.get("architecture"))(**model) if isinstance(model, dict) else model

    @field_serializer("model")
    def _with_all_its_fields(self, model: Model) -> Values:
        return model.plain()

    @cached_property
    def _hashed(self) -> Values:
        return self.plain() | self.model.training_settings()

    @cached_property
    def id(self) -> str:
        return digest(self._hashed | {"model": self.model.stored_id})

    def _shared(self, *varying: str) -> str:
        return digest(self._hashed | {"model": self.model.id} | dict.fromkeys(("revision", *varying)))

    @cached_property
    def job(self) -> str:
        """Shared by every result of these settings, whichever edition of the code made it."""
        return self._shared()

    @cached_property
    def series(self) -> str:
        """Shared by the jobs that differ only in their seed."""
        return self._shared("seed")

    @property
    def label(self) -> str:
        return f"{self.model.label} ({self.backend.shots} shots)" if self.backend.shots else self.model.label


class Screening(Identity):
    """A probe of one model. The number of trials is not part of it."""

    probe: Probe


class Run(Identity):
    """One model trained with one seed."""

    kind: str
    options: dict[str, Any]  # the task's own, which its kind checks
    data: str  # a digest of the data's contents
    recipe: Recipe

    @cached_property
    def setting(self) -> str:
        """Shared by the runs that differ only in their model."""
        return self._shared("model", "backend")
