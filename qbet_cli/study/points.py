"""From composed settings to one typed configuration."""

from dataclasses import dataclass
from pathlib import Path

from qbet_cli.config import limits
from qbet_cli.config.folders import options_of
from qbet_cli.config.groups import backend_of
from qbet_cli.config.identity import Run, Screening
from qbet_cli.config.model import Model, architectures, model_settings
from qbet_cli.config.settings import SETTING_KEYS, Settings
from qbet_cli.config.specs import Backend, Probe, Recipe, Values, checked
from qbet_cli.errors import InvalidCombination, QbetError
from qbet_cli.tasks import TaskOptions, kind_of

_OTHER_KEYS = ("probe", "n_bits", "backend", "shots", "space", "screen_space", "multirun")


@dataclass(frozen=True)
class Point:
    """One combination of a command's values."""

    settings: Settings
    model: Model
    probe: Probe
    backend: Backend
    recipe: Recipe
    options: TaskOptions

    @property
    def _backend(self) -> Backend:
        return self.backend if self.model.has_circuit else Backend()

    def screening(self) -> Screening:
        task, seed = self.settings.task.name, self.settings.seed
        return Screening(task=task, model=self.model.untrained(), backend=self._backend, seed=seed, probe=self.probe)

    def runs(self, data: str) -> list[Run]:
        """One for each seed, on the data with this digest."""
        settings = self.settings
        limits.check_seeds(settings.seed, settings.seeds)
        first = Run(
            task=settings.task.name,
            model=self.model,
            backend=self._backend,
            seed=settings.seed,
            kind=settings.task.kind,
            options=self.options.stored(),
            data=data,
            recipe=self.recipe,
        )
        return [first.but(seed=first.seed + i) for i in range(settings.seeds)]


def settings_of(values: Values) -> Settings:
    settings = checked(Settings, {key: values[key] for key in SETTING_KEYS})
    return settings.but(data=str(Path(settings.data).expanduser().absolute())) if settings.data else settings


def options_in(values: Values) -> TaskOptions:
    """Whatever belongs to nothing else must be the task's own."""
    known = {*SETTING_KEYS, *model_settings(), *Recipe.model_fields, *_OTHER_KEYS}
    own = {key: value for key, value in values.items() if key not in known}
    return checked(kind_of(settings_of(values).task.kind).options, own)


def model_class_in(values: Values) -> type[Model]:
    entry = values["architecture"]
    for each in architectures().values():
        if each.is_chosen_by(entry):
            return each
    built_in = ", ".join(name for name in architectures() if name in options_of("architecture"))
    raise QbetError(
        f"architecture={entry['name']} does not say what it is. Its file needs `file:` and `function:`, "
        f"or `architecture: {{name: ...}}` with one of: {built_in}."
    )


def point_of(values: Values) -> Point:
    settings, model_class = settings_of(values), model_class_in(values)
    problem = kind_of(settings.task.kind).problem
    if problem not in model_class.solves:
        fitting = [name for name, each in architectures().items() if problem in each.solves]
        choices = ", ".join(name for name in fitting if name in options_of("architecture"))
        raise InvalidCombination(f"task={settings.task.name} takes architecture={choices}.")
    model = model_class.from_values(values)
    probe = checked(Probe, values["probe"] | {"n_bits": values["n_bits"]}, "probe.")
    recipe = checked(Recipe, {key: values[key] for key in Recipe.model_fields})
    return Point(settings, model, model.fitted_probe(probe), backend_of(values), recipe, options_in(values))
