"""What every architecture's settings can tell, and how they are found.

An architecture is a folder in `models/`. Its `__init__.py` names its settings as `MODEL`, and imports
nothing heavy. Its `network.py` says how to build it.
"""

from functools import cache, cached_property
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, ClassVar, Literal, Self

from qbet_cli.config.specs import InputSize, Part, Probe, Spec, Values, checked, digest
from qbet_cli.errors import QbetError

Ablation = Literal["frozen", "unentangled", "twin"]


class Model(Spec):
    """One point of the design space. A field at its default stays out of the id, so adding one moves no result."""

    architecture: str
    ablate: Ablation | None = None

    solves: ClassVar[tuple[type, ...]]  # the problems of models/problems.py that it can be built for
    reads: ClassVar[tuple[str, ...]]  # the settings that a user types for it
    in_label: ClassVar[tuple[str, ...]] = ()  # the columns that `name` always gives away
    size: ClassVar[tuple[str, ...]] = ()  # the fields on which models must agree to share a section of the report
    takes_steps: ClassVar[bool] = True  # whether it is trained by gradient descent, and so has a recipe
    ridge_draws: ClassVar[int] = 16  # the untrained networks that its ridge score is taken over
    training_only: ClassVar[tuple[str, ...]] = ()  # fields that change nothing before training, and so no `config`

    @classmethod
    def is_chosen_by(cls, entry: Values) -> bool:
        """Whether a file of the group `architecture` means this one: it gives the folder's name."""
        return "function" not in entry and entry["name"] == cls.__module__.rpartition(".")[2]

    @classmethod
    def from_values(cls, values: Values, size: InputSize) -> Self:
        """The model that composed settings describe, for samples of this size."""
        own = {name: values[name] for name in cls.reads}
        return checked(cls, own | {"architecture": values["architecture"]["name"]})

    @property
    def name(self) -> str:
        return self.architecture

    @property
    def choice(self) -> str:
        """What is typed after `architecture=` to get it."""
        return self.architecture

    @property
    def family(self) -> str:
        """Shared by the designs that are expected to behave alike."""
        return self.name

    @property
    def has_circuit(self) -> bool:
        """Whether it has circuits that a backend runs. What is inside a user's module does not count."""
        return False

    @property
    def trains_by_measurement(self) -> bool:
        """Whether parameter shift gives all the gradients that it needs. It gives none of a circuit's inputs."""
        return False

    @property
    def seeded(self) -> bool:
        """Whether another seed gives another result."""
        return True

    @property
    def is_constant(self) -> bool:
        """Whether it is meant to give one answer to every input."""
        return False

    def caveat(self, examples: int) -> str | None:
        """What the user should know of training it on this many examples."""
        return None

    @property
    def ablations(self) -> tuple[Ablation, ...]:
        return ()

    def baselines(self) -> list[Model]:
        """The classical models of its own kind that it should be set against."""
        return []

    def fitted_probe(self, probe: Probe, size: InputSize) -> Probe:
        """The probe without the settings that do not apply, so that equal probes are equal."""
        return probe.but(readout=None, input=None)

    def is_usual(self, probe: Probe) -> bool:
        """Whether this is the probe that others should be set against."""
        return probe.n_bits == 5

    @property
    def label(self) -> str:
        return f"{self.name} {self.ablate}" if self.ablate else self.name

    @property
    def parts(self) -> dict[str, Part]:
        return {name: value for name, value in self.fields().items() if isinstance(value, Part)}

    @property
    def has_own_code(self) -> bool:
        return any(part.is_own for part in self.parts.values())

    def columns(self) -> Values:
        """Its settings under the names that a user types, such as `init` and `init.options.std`."""
        row = self.fields()
        row["ablate"] = row.pop("ablate")  # It comes last.
        for group, part in self.parts.items():
            row[group] = part.name
            row |= {f"{self.group_of(group)}.options.{name}": value for name, value in part.options.items()}
        return row

    def group_of(self, field: str) -> str:
        """The config group whose choice decides a field."""
        return field

    def plain(self) -> Values:
        defaults = {name for name, field in type(self).model_fields.items() if getattr(self, name) == field.default}
        return self.model_dump(mode="json", exclude_none=True, exclude=defaults)

    def hashed(self) -> Values:
        """What its id is a hash of."""
        return {name: value for name, value in self.plain().items() if name not in self.training_only}

    def training_settings(self) -> Values:
        return {name: value for name, value in self.plain().items() if name in self.training_only}

    def untrained(self) -> Self:
        """As it is screened."""
        return self.but(**{name: type(self).model_fields[name].default for name in self.training_only})

    def without_digests(self) -> Self:
        parts = {name: part.but(digest=None) for name, part in self.parts.items() if part.digest}
        return self.but(**parts) if parts else self

    @cached_property
    def id(self) -> str:
        """`config` in the tables. It names the design, whatever edits its code has seen."""
        return self.without_digests().stored_id

    @cached_property
    def stored_id(self) -> str:
        """The same as `id`, but for a format 1 model with parts from a file."""
        return digest(self.hashed())


@cache
def architectures() -> dict[str, type[Model]]:
    """Each architecture's class of settings, by the name of its folder."""
    found = {}
    for _, name, is_folder in iter_modules(import_module("qbet_cli.models").__path__):
        package = import_module(f"qbet_cli.models.{name}") if is_folder else None
        if package and hasattr(package, "MODEL"):
            found[name] = package.MODEL
    return found


def model_class(name: Any) -> type[Model]:
    if name not in architectures():
        raise QbetError(f"There is no architecture named {name}. Choose from: {', '.join(architectures())}.")
    return architectures()[name]


@cache
def model_settings() -> frozenset[str]:
    """Every setting that some architecture reads."""
    return frozenset(["architecture", *(name for each in architectures().values() for name in each.reads)])


@cache
def design_settings() -> frozenset[str]:
    """Those of them that make a design what it is, and so are fixed once it is screened."""
    return model_settings() - {name for each in architectures().values() for name in each.training_only}
