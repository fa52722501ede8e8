"""`train`: named configurations, a sweep's picks, halving, and ablations."""

from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING, get_args

from qbet_cli.config.identity import Run
from qbet_cli.config.labels import labels_of
from qbet_cli.config.model import Ablation
from qbet_cli.config.specs import digest
from qbet_cli.errors import QbetError
from qbet_cli.store.records import Picked, Picks, SweepRecord
from qbet_cli.study import ranking
from qbet_cli.study.choosing import HYBRID, chosen_run, described_run
from qbet_cli.study.context import Context
from qbet_cli.study.listener import Listener
from qbet_cli.study.ranking import Pick
from qbet_cli.study.request import Request
from qbet_cli.study.shells import recipes_for
from qbet_cli.tasks import options_of_run

if TYPE_CHECKING:
    from qbet_cli.study.trainer import FinishedTraining, Trainer


def _train_picks(trainer: "Trainer", sweep: SweepRecord, picks: list[Pick]) -> list[Run]:
    context, rank_by = trainer.context, trainer.settings.rank_by
    points = recipes_for(context.request, sweep.task, [pick.model for pick in picks], sweep)
    shown = {point.model.id: point.screening() for point in points}
    labels, rows = labels_of(shown.values()), []
    for pick in picks:
        score = None if pick.score is None else f"{pick.score:.4g}"
        rows.append([pick.role, pick.rank, labels[shown[pick.model.id].id], score])
    context.listener.table(["pick", "rank", "configuration", rank_by], rows)
    runs = trainer.train(points)
    if not trainer.settings.dry_run:
        picked = [Picked(config=pick.model.id, role=pick.role, rank=pick.rank) for pick in picks]
        record = Picks(sweep=sweep.id, rank_by=rank_by, runs=[run.id for run in runs], picks=picked)
        trainer.store.folder(sweep.task, "picks").save(digest(record.model_dump()), record)
    return runs


def _halve_and_train(trainer: "Trainer", sweep: SweepRecord, ranked: list[Pick]) -> list[Run]:
    from qbet_cli.training.halving import halve, schedule

    context, settings, by_id = trainer.context, trainer.settings, {pick.model.id: pick for pick in ranked}
    points = recipes_for(context.request.but(seeds=1), sweep.task, [pick.model for pick in ranked], sweep)
    if not isinstance(settings.top_k, int) or len(points) > len(ranked):
        raise QbetError("select=halving needs a number for top_k, and one value for each training setting.")
    wanted = {each.run.id: each for each in trainer.wanted(points)}
    budget = settings.pilot_budget * settings.seeds  # The rounds spend it all on one seed.
    rounds = schedule(len(wanted), settings.top_k, budget)
    steps = "".join(f"{entrants} to {share:.1%} of the schedule, " for entrants, share in rounds)
    context.listener.note(f"Halving: {steps}then the best {settings.top_k} in full.")
    if settings.dry_run:
        return []

    def pilot(runs: list[Run], share: float) -> None:
        trainer.execute([wanted[run.id] for run in runs], share)

    record = halve(trainer.store, [each.run for each in wanted.values()], rounds, settings.top_k, budget, pilot)
    if not record.kept:
        return []
    picks = ranking.with_baselines([by_id[key]._replace(role="halving") for key in record.kept], ranked)
    runs = _train_picks(trainer, sweep, picks + ranking.controls(picks, ranked, settings.controls or 0))
    trained = {run.model.id for run in runs}
    spent = len(runs) + sum(share for key, share in record.spent.items() if key not in trained)
    everything = len(trained | by_id.keys()) * settings.seeds
    context.listener.note(
        f"Halving spent {spent:.1f} full runs, {spent / everything:.0%} of the {everything} "
        "that training everything takes."
    )
    return runs


def _train_ablations(trainer: "Trainer", asked: list[Ablation], among: list[Run]) -> None:
    """The winner again, with its own recipe and seeds, less part of its circuit. Without `among`, of all stored."""
    context = trainer.context
    winner = chosen_run(context, HYBRID, among=among, own=("seed",))
    run = winner.spec
    context.listener.note(f"Ablating {described_run(winner)}")
    ablations = [each for each in asked if each in run.model.ablations]
    if not ablations or (len(ablations) < len(asked) and context.settings.ablate not in ("all", True)):
        choices = " or ".join(f"ablate={each}" for each in run.model.ablations) or "none"
        raise QbetError(f"{run.model.label} cannot be ablated in that way. It takes {choices}.")
    seeds = sorted(each.spec.seed for each in trainer.store.runs(run.task) if each.spec.series == run.series)
    if context.request.typed_here(["seed", "seeds"]):
        first = context.settings.seed if "seed" in context.request.axes else seeds[0]
        seeds = list(range(first, first + (context.settings.seeds if "seeds" in context.request.axes else 1)))
    shell = recipes_for(context.request.only(["experiment"]), run.task, [run.model])[0]
    shell = replace(shell, recipe=run.recipe, backend=run.backend, options=options_of_run(run))
    settings = shell.settings.but(seeds=1, data=context.settings.data or winner.record.data_path)
    models = [run.model.but(ablate=each) for each in (None, *ablations)]
    points = [replace(shell, model=model, settings=settings.but(seed=seed)) for model in models for seed in set(seeds)]
    trainer.train(points)


def _asked_ablations(request: Request) -> list[Ablation]:
    asked = {request.but(ablate=each).steering().ablate for each in request.axes.get("ablate", [])}
    return [each for each in get_args(Ablation) if asked & {each, "all", True}]


def _train(request: Request, listener: Listener) -> "FinishedTraining":
    ablations = _asked_ablations(request)
    context = Context(request.but(ablate=request.given("ablate")), listener)
    settings = context.settings
    ranks = settings.top_k is not None or settings.bottom_k > 0
    if settings.tensorboard and find_spec("tensorboard") is None:
        raise QbetError(
            'tensorboard=true needs TensorBoard. In the project\'s folder, run: pip install ".[tensorboard]"'
        )
    stray = request.typed_here(["from", "select", "rank_by", "controls"])
    if stray and not ranks:
        raise QbetError(f"{stray[0]}= chooses from a sweep. Say how many with top_k=.")
    points = [] if ranks or ablations else context.request.points("space")
    if ranks:
        sweep, ranked = ranking.ranked_sweep(context)
        context = context.of_task(sweep.task)

    from qbet_cli.study.trainer import Trainer

    trainer = Trainer(context)
    if not ranks:
        runs = trainer.train(points) if points else []
    elif settings.select == "halving":
        runs = _halve_and_train(trainer, sweep, ranked)
    else:
        runs = _train_picks(trainer, sweep, ranking.choose(ranked, context.settings))
    if ablations and not (ranks and settings.dry_run):
        _train_ablations(trainer, ablations, runs)
    return trainer.conclude()


def train(request: Request, listener: Listener) -> list["FinishedTraining"]:
    """Each task that is picked from has a sweep, and so a turn, of its own."""
    tasks = request.axes.get("task", [])
    if len(tasks) > 1 and request.multirun and "top_k" in request.axes:
        return [_train(request.but(task=task), listener) for task in tasks]
    return [_train(request, listener)]
