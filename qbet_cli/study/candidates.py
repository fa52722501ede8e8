"""What `select` chooses among: the space's hybrids and the classical baselines, each at several learning rates."""

from dataclasses import dataclass, replace

from qbet_cli.config.settings import SELECTION_SWEEP
from qbet_cli.errors import QbetError
from qbet_cli.study.points import Point
from qbet_cli.study.request import Request
from qbet_cli.study.shells import recipes_for, task_baselines
from qbet_cli.tasks import kind_of

FACTORS = (1, 1 / 3, 3)  # of the task's learning rate
_TRIALS = 1000  # AUC decides nothing here, so a rough one will do.
_NOT_FOR_SELECT = ("top_k", "bottom_k", "ridge_k", "controls", "from", "select", "rank_by", "pilot_budget", "ablate")


def selecting_request(request: Request) -> Request:
    """It always sweeps the task's space, and scores it by ridge where there are labels."""
    stray = request.typed_here(_NOT_FOR_SELECT)
    if stray:
        raise QbetError(f"{stray[0]}= is a setting of qbet train. qbet select decides what to train: set its budget=.")
    for key in ("task", "data", "seed", "seeds", "trials"):
        if len(request.axes.get(key, [])) > 1:
            raise QbetError(f"qbet select takes one value of {key}. Run it once for each.")
    request = replace(request.without(_NOT_FOR_SELECT), multirun=True)
    usual = {"trials": _TRIALS, "name": SELECTION_SWEEP, "ridge": kind_of(request.steering().task.kind).labelled}
    return request.but(**{key: value for key, value in usual.items() if key not in request.axes})


def rate_times(rate: float, factor: float) -> float:
    """Short enough to type."""
    return rate if factor == 1 else float(f"{rate * factor:.3g}")


def at_each_rate(request: Request, points: list[Point]) -> list[Point]:
    """Rates that were typed are taken as they are."""
    if "lr" in request.axes:
        return points
    found = []
    for point in points:
        recipe = point.typed_recipe
        found += [replace(point, typed_recipe=recipe.but(lr=rate_times(recipe.lr, factor))) for factor in FACTORS]
    return found


@dataclass(frozen=True)
class Candidates:
    hybrids: list[Point]
    baselines: list[Point]


def candidates(request: Request, space: list[Point], hybrid_designs: set[str]) -> Candidates:
    """The baselines are the space's classical models, the hybrids' own, and the task's."""
    space = list({point.runs("")[0].job: point for point in space}.values())  # The sweep has counted the duplicates.
    hybrids = [point for point in space if point.model.id in hybrid_designs]
    classical = [point for point in space if point.model.id not in hybrid_designs]
    others = [model for point in hybrids for model in point.model.baselines()] + task_baselines(request)
    in_space = {point.model.id for point in space}
    lacking = {model.id: model for model in others if model.id not in in_space}
    classical += recipes_for(request, list(lacking.values()))
    return Candidates(at_each_rate(request, hybrids), at_each_rate(request, classical))
