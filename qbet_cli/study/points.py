"""From composed settings to one typed configuration."""

import math
from dataclasses import dataclass
from pathlib import Path

from qbet_cli.config import limits
from qbet_cli.config.folders import options_of
from qbet_cli.config.groups import backend_of, group_option
from qbet_cli.config.identity import Run, Screening
from qbet_cli.config.model import Model, architectures, model_settings
from qbet_cli.config.settings import SETTING_KEYS, Settings
from qbet_cli.config.specs import Backend, Probe, Recipe, Values, checked
from qbet_cli.errors import InvalidCombination, QbetError
from qbet_cli.tasks import TaskOptions, kind_of
from qbet_cli.tasks.loading import load_data

USUAL_STEPS = 400  # what epochs=null gives at least
_OTHER_KEYS = ("probe", "n_bits", "backend", "shots", "space", "screen_space", "grids", "multirun")
# Stands in the id of a model that takes no steps, whatever recipe was typed.
_NO_RECIPE = Recipe(
    epochs=1, lr=1.0, optimizer="sgd", betas=(0, 0), weight_decay=0, warmup=0, schedule="constant", dropout=0
)


@dataclass(frozen=True)
class Point:
    """One combination of a command's values."""

    settings: Settings
    model: Model
    probe: Probe
    backend: Backend
    typed_recipe: Recipe
    open_epochs: bool  # epochs=null: the typed recipe has the fewest, and the data decides
    options: TaskOptions

    @property
    def recipe(self) -> Recipe:
        """It may read the data, which screening has no need of."""
        recipe = self.typed_recipe
        if not self.model.takes_steps:
            return _NO_RECIPE
        if not self.open_epochs:
            return recipe
        data = load_data(self.settings.task.kind, self.options.stored(), self.settings.data)
        epoch_steps = self.options.steps_an_epoch(len(data.arrays[self.options.examples]), recipe.batch_size)
        return recipe.but(epochs=max(recipe.epochs, math.ceil(USUAL_STEPS / epoch_steps)))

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
        if not self.model.seeded:
            return [first.but(seed=0)]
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


def _check_fit(values: Values, model_class: type[Model]) -> None:
    task = settings_of(values).task
    problem = kind_of(task.kind).problem
    if problem not in model_class.solves:
        fitting = [name for name in options_of("architecture") if problem in _solved_by(name)]
        raise InvalidCombination(f"task={task.name} takes architecture={', '.join(fitting)}.")


def _solved_by(choice: str) -> list[type]:
    """By a file of the group `architecture`, as far as it can be told without composing."""
    contents = group_option("architecture", choice)
    entry = {"name": choice} | contents.get("architecture", contents)
    return [problem for each in architectures().values() if each.is_chosen_by(entry) for problem in each.solves]


def point_of(values: Values, stored: Model | None = None) -> Point:
    """A `stored` model is taken as it is, but for the settings that only training has."""
    settings, model_class = settings_of(values), type(stored) if stored else model_class_in(values)
    _check_fit(values, model_class)
    options = options_in(values)
    size = options.input_size(settings.data)
    if stored:
        model = checked(model_class, stored.fields() | {name: values[name] for name in stored.training_only})
    else:
        model = model_class.from_values(values, size)
    probe = checked(Probe, values["probe"] | {"n_bits": values["n_bits"]}, "probe.")
    own = {key: values[key] for key in Recipe.model_fields}
    open_epochs = own["epochs"] is None and options.fewest_epochs is not None
    recipe = checked(Recipe, own | {"epochs": options.fewest_epochs} if open_epochs else own)
    return Point(settings, model, model.fitted_probe(probe, size), backend_of(values), recipe, open_epochs, options)
