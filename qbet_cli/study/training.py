"""`train`: named configurations, a sweep's picks, halving, and ablations."""

from importlib.util import find_spec
from typing import get_args

from qbet_cli.config.identity import Run
from qbet_cli.config.model import Ablation
from qbet_cli.config.specs import Backend
from qbet_cli.errors import QbetError
from qbet_cli.study import ranking
from qbet_cli.study.choosing import HYBRID, chosen_run, described_run
from qbet_cli.study.context import Context
from qbet_cli.study.listener import Listener
from qbet_cli.study.picking import train_by_halving, train_ranked
from qbet_cli.study.request import Request
from qbet_cli.study.shells import with_data_of
from qbet_cli.study.trainer import FinishedTraining, Trainer


def variants_of(run: Run, ablations: list[Ablation | None]) -> list[Run]:
    models = [run.model.but(ablate=each) for each in ablations]
    return [run.but(model=model, backend=run.backend if model.has_circuit else Backend()) for model in models]


def _train_ablations(trainer: Trainer, asked: list[Ablation], among: list[Run]) -> None:
    """The winner again, with its own recipe and seeds, less part of its circuit. Without `among`, of all stored."""
    context = trainer.context
    winner = chosen_run(context, HYBRID, among=among, own=("seed",))
    run = winner.spec
    context.listener.note(f"Ablating {described_run(winner)}")
    ablations = [each for each in asked if each in run.model.ablations]
    if not ablations or (len(ablations) < len(asked) and context.settings.ablate not in ("all", True)):
        choices = " or ".join(f"ablate={each}" for each in run.model.ablations) or "none"
        raise QbetError(f"{run.model.label} cannot be ablated in that way. It takes {choices}.")
    seeds = sorted({each.spec.seed for each in trainer.store.runs(run.task) if each.spec.series == run.series})
    if context.request.typed_here(["seed", "seeds"]):
        first = context.settings.seed if "seed" in context.request.axes else seeds[0]
        seeds = list(range(first, first + (context.settings.seeds if "seeds" in context.request.axes else 1)))
    path = context.settings.data or winner.record.data_path
    trainer.train_runs([each.but(seed=seed) for each in variants_of(run, [None, *ablations]) for seed in seeds], path)


def _asked_ablations(request: Request) -> list[Ablation]:
    asked = {request.but(ablate=each).steering().ablate for each in request.axes.get("ablate", [])}
    return [each for each in get_args(Ablation) if asked & {each, "all", True}]


def _train(request: Request, listener: Listener) -> FinishedTraining:
    ablations = _asked_ablations(request)
    context = Context(request.but(ablate=request.given("ablate")), listener)
    settings = context.settings
    ranks = settings.top_k is not None or settings.bottom_k > 0
    if settings.tensorboard and find_spec("tensorboard") is None:
        raise QbetError(
            'tensorboard=true needs TensorBoard. In the project\'s folder, run: pip install ".[tensorboard]"'
        )
    stray = request.typed_here(["from", "select", "rank_by", "controls", "ridge_k"])
    if stray and not ranks:
        raise QbetError(f"{stray[0]}= chooses from a sweep. Say how many with top_k=.")
    if request.typed_here(["budget"]):
        raise QbetError("budget= is a setting of qbet select. For select=halving, set pilot_budget=.")
    points = [] if ranks or ablations else context.request.points("space")
    if ranks:
        sweep = ranking.ranked_sweep(context)
        context = context.under(with_data_of(context.request, sweep.record))

    trainer = Trainer(context)
    if not ranks:
        runs = trainer.train(points) if points else []
    elif settings.select == "halving":
        runs = train_by_halving(trainer, sweep)
    else:
        runs = train_ranked(trainer, sweep)
    if ablations and not (ranks and settings.dry_run):
        _train_ablations(trainer, ablations, runs)
    return trainer.conclude()


def train(request: Request, listener: Listener) -> list[FinishedTraining]:
    """Each task that is picked from has a sweep, and so a turn, of its own."""
    tasks = request.axes.get("task", [])
    if len(tasks) > 1 and request.multirun and "top_k" in request.axes:
        return [_train(request.but(task=task), listener) for task in tasks]
    return [_train(request, listener)]
