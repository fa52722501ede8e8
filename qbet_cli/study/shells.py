"""Stored models, as they are, under a request's other settings."""

from dataclasses import replace

from qbet_cli.config.groups import backend_of
from qbet_cli.config.model import Model, design_settings
from qbet_cli.config.specs import Backend
from qbet_cli.store.records import SweepRecord
from qbet_cli.study.points import Point
from qbet_cli.study.request import Request


def recipes_for(request: Request, task: str, models: list[Model], sweep: SweepRecord | None = None) -> list[Point]:
    """Each model under each combination of the request's recipe, data and backend."""
    request = request.without([*design_settings(), "n_bits", "probe"]).but(task=task)
    shells = {choice: request.but(architecture=choice).points() for choice in {model.choice for model in models}}
    points = []
    for model in models:
        for shell in shells[model.choice]:
            typed = {name: getattr(shell.model, name) for name in model.training_only}
            points.append(replace(shell, model=model.but(**typed)))
    return points


def backends_of(request: Request) -> list[Backend]:
    """Each combination of the request's backends and shots."""
    own = request.only(["backend", "shots", "experiment"])
    own.settings()
    return list(dict.fromkeys(backend_of(values) for values in own.combinations()))
