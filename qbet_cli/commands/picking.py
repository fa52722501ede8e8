"""From a request to the stored configurations or the trained model that it means."""

from dataclasses import replace
from typing import TYPE_CHECKING

from qbet_cli.commands.request import SETTING_KEYS, Request
from qbet_cli.commands.terminal import counted, say
from qbet_cli.config.design import DESIGN_GROUPS, MODEL_KEYS, group_option
from qbet_cli.config.settings import RANKINGS, Point
from qbet_cli.config.specs import Model, Screening
from qbet_cli.errors import QbetError
from qbet_cli.store.columns import PROBE, columns
from qbet_cli.store.results import Record, Store
from qbet_cli.training.selection import Pick, find_sweep, ranking

if TYPE_CHECKING:
    from qbet_cli.training.trained import Trained

_FILTERS = (*MODEL_KEYS, "n_bits", "probe")


def recipes_for(request: Request, task: str, models: list[Model]) -> list[Point]:
    """Each screened model, as it is, under each combination of the request's other values."""
    points = []
    for architecture in dict.fromkeys(model.architecture for model in models):
        shells = request.but(drop=_FILTERS, task=task, architecture=architecture).points()
        points += [
            replace(shell, model=model) for shell in shells for model in models if model.architecture == architecture
        ]
    return points


def ranked_sweep(request: Request, store: Store) -> tuple[Record, list[Pick]]:
    settings = request.steering()
    sweep = find_sweep(store, request.named_task(), settings.sweep)
    filters = {key: values for key, values in request.axes.items() if key.partition(".")[0] in _FILTERS}
    for key, values in filters.items():
        if key not in (*MODEL_KEYS, *PROBE):
            raise QbetError(f"top_k trains models exactly as screened, so {key} cannot be set. Screen with it first.")
        for value in values if key in (*DESIGN_GROUPS, "architecture") else ():
            group_option(key, value)
    architecture = Screening(**sweep["specs"][-1]).model.architecture
    usual = request.but(drop=_FILTERS, task=sweep["task"], architecture=architecture).points()[0]
    defaults = columns(usual.screening()) | {"backend": usual.backend.name, "shots": usual.backend.shots}
    ranked = ranking(sweep, filters, defaults, settings.rank_by)
    way = "highest" if RANKINGS[settings.rank_by] else "lowest"
    say(
        f"Sweep {sweep['name'] or sweep['id']} of {sweep['task']}, {sweep['trials']:,} trials: "
        f"{counted(len(ranked), 'configuration')} ranked by {settings.rank_by}, {way} first."
    )
    return sweep, ranked


def named_model(request: Request, what: str, own: tuple[str, ...] = ()) -> "Trained":
    """`model=`, or the best that has the typed settings. `own` are those that the command takes for itself."""
    from qbet_cli.training.trained import chosen_model

    settings = request.steering()
    filters = {
        key: values
        for key, values in request.axes.items()
        if key.partition(".")[0] not in (*SETTING_KEYS, "experiment", *own)
    }
    filters |= {"task": [task]} if (task := request.named_task()) else {}
    return chosen_model(Store(settings.output_dir), settings.model, what, filters)
