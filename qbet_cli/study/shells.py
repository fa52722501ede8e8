"""Stored models, as they are, under a request's other settings."""

from qbet_cli.config.folders import options_of
from qbet_cli.config.groups import backend_of
from qbet_cli.config.model import Model, design_settings, model_settings
from qbet_cli.config.specs import Backend
from qbet_cli.store.records import SweepRecord
from qbet_cli.study.points import Point, point_of
from qbet_cli.study.request import Request
from qbet_cli.tasks import kind_of


def with_data_of(request: Request, sweep: SweepRecord) -> Request:
    """With the sweep's task, and the data and the options for reading it that the request does not name itself."""
    inherited = {name: sweep.options[name] for name in kind_of(sweep.kind).options.inherited}
    if sweep.data_path:
        inherited["data"] = sweep.data_path
    return request.but(
        task=sweep.task, **{name: value for name, value in inherited.items() if name not in request.axes}
    )


def _without_design(request: Request) -> Request:
    return request.without([*design_settings(), "n_bits", "probe"])


def recipes_for(request: Request, models: list[Model]) -> list[Point]:
    """Each model under each combination of the request's recipe, data and backend."""
    request = _without_design(request)
    request.settings()
    combinations = {}
    for choice in {model.choice for model in models}:  # An architecture's file may bring a recipe.
        own = request.but(architecture=choice) if choice in options_of("architecture") else request
        combinations[choice] = list(own.combinations())
    return [point_of(values, model) for model in models for values in combinations[model.choice]]


def task_baselines(request: Request) -> list[Model]:
    """Those that the setting `baselines` names."""
    request = _without_design(request).without(model_settings())
    return [point_of(request.but(architecture=name).values()).model for name in request.steering().baselines]


def backends_of(request: Request) -> list[Backend]:
    """Each combination of the request's backends and shots."""
    own = request.only(["backend", "shots", "experiment"])
    own.settings()
    return list(dict.fromkeys(backend_of(values) for values in own.combinations()))
