"""qbet train"""

from importlib.util import find_spec

from qbet_cli.commands.picking import ranked_sweep
from qbet_cli.commands.request import Request
from qbet_cli.commands.terminal import say_failures
from qbet_cli.config.specs import Ablation
from qbet_cli.errors import QbetError
from qbet_cli.store.results import Store


def _ablations(request: Request) -> list[Ablation]:
    asked = {request.but(ablate=each).steering().ablate for each in request.axes.get("ablate", [])}
    every: list[Ablation] = ["frozen", "unentangled"]
    return [each for each in every if asked & {each, "all", True}]


def run(request: Request) -> int:
    if len(request.axes.get("task", [])) > 1 and request.multirun and "top_k" in request.axes:
        return max([run(request.but(task=task)) for task in request.axes["task"]])
    ablations, request = _ablations(request), request.but(drop=("ablate",))
    settings = request.steering()
    store, ranks = Store(settings.output_dir), settings.top_k is not None or settings.bottom_k > 0
    if settings.tensorboard and find_spec("tensorboard") is None:
        raise QbetError(
            'tensorboard=true needs TensorBoard. In the project\'s folder, run: pip install ".[tensorboard]"'
        )
    if not ranks and (stray := [key for key in ("from", "select", "rank_by", "controls") if key in request.axes]):
        raise QbetError(f"{stray[0]}= chooses from a sweep. Say how many with top_k=.")
    found = ranked_sweep(request, store) if ranks else None
    request = request.but(task=found[0]["task"]) if found else request
    points = [] if ranks or ablations else request.points("space")

    # Only now, so that a mistake in the request is refused before PyTorch loads.
    from qbet_cli.commands.studies import train_ablations, train_picks
    from qbet_cli.commands.trainer import Trainer

    trainer = Trainer(request, settings, store)
    runs = train_picks(trainer, *found) if found else trainer.train(points) if points else []
    if ablations and not (ranks and settings.dry_run):
        train_ablations(trainer, ablations, runs)
    return say_failures(trainer.failures)
