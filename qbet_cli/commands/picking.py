"""From a `qbet train` request to the models that it should train."""

from dataclasses import replace

from qbet_cli.commands.request import Request
from qbet_cli.commands.terminal import counted, say, show_table
from qbet_cli.config.design import MODEL_KEYS, group_option
from qbet_cli.config.settings import RANKINGS, Point
from qbet_cli.config.specs import Model, Screening
from qbet_cli.errors import QbetError
from qbet_cli.store.columns import PROBE, columns
from qbet_cli.store.results import Record, Store
from qbet_cli.training.selection import Pick, find_sweep, ranking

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
        for value in values if key in ("qsam", "encoding", "measurement", "ansatz", "init", "architecture") else ():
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


def show_picks(picks: list[Pick], rank_by: str) -> None:
    rows = (
        [pick.role, pick.rank, pick.model.label, None if pick.score is None else f"{pick.score:.4g}"] for pick in picks
    )
    show_table(["pick", "rank", "configuration", rank_by], rows)
