"""`train`: named configurations, a sweep's picks, halving, and ablations."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, get_args

from qbet_cli.config.identity import Run
from qbet_cli.config.labels import labels_of
from qbet_cli.config.model import Ablation
from qbet_cli.config.specs import Backend, digest
from qbet_cli.errors import QbetError
from qbet_cli.store.records import Picked, Picks, SweepRecord
from qbet_cli.study import ranking
from qbet_cli.study.choosing import HYBRID, chosen_run, described_run
from qbet_cli.study.context import Context
from qbet_cli.study.listener import Listener
from qbet_cli.study.ranking import Pick
from qbet_cli.study.request import Request
from qbet_cli.study.shells import recipes_for, with_data_of

if TYPE_CHECKING:
    from qbet_cli.study.trainer import FinishedTraining, Trainer


def _train_picks(trainer: "Trainer", sweep: SweepRecord, picks: list[Pick]) -> list[Run]:
    context, rank_by = trainer.context, trainer.settings.rank_by
    points = recipes_for(context.request, [pick.model for pick in picks])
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
    points = recipes_for(context.request.but(seeds=1), [pick.model for pick in ranked])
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
    picks = ranking.with_baselines(
        [by_id[key]._replace(role="halving") for key in record.kept], ranked, context.request
    )
    runs = _train_picks(trainer, sweep, picks + ranking.controls(picks, ranked, settings.controls or 0))
    runs_of_designs = [run for run in runs if run.model.id in by_id]
    trained = {run.model.id for run in runs_of_designs}
    spent = len(runs_of_designs) + sum(share for key, share in record.spent.items() if key not in trained)
    everything = len(by_id) * settings.seeds
    context.listener.note(
        f"Halving spent {spent:.1f} full runs, {spent / everything:.0%} of the {everything} "
        "that training everything takes."
    )
    return runs


def variants_of(run: Run, ablations: list[Ablation | None]) -> list[Run]:
    models = [run.model.but(ablate=each) for each in ablations]
    return [run.but(model=model, backend=run.backend if model.has_circuit else Backend()) for model in models]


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
    seeds = sorted({each.spec.seed for each in trainer.store.runs(run.task) if each.spec.series == run.series})
    if context.request.typed_here(["seed", "seeds"]):
        first = context.settings.seed if "seed" in context.request.axes else seeds[0]
        seeds = list(range(first, first + (context.settings.seeds if "seeds" in context.request.axes else 1)))
    path = context.settings.data or winner.record.data_path
    trainer.train_runs([each.but(seed=seed) for each in variants_of(run, [None, *ablations]) for seed in seeds], path)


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
        context = context.under(with_data_of(context.request, sweep))

    from qbet_cli.study.trainer import Trainer

    trainer = Trainer(context)
    if not ranks:
        runs = trainer.train(points) if points else []
    elif settings.select == "halving":
        runs = _halve_and_train(trainer, sweep, ranked)
    else:
        runs = _train_picks(trainer, sweep, ranking.choose(context, ranked))
    if ablations and not (ranks and settings.dry_run):
        _train_ablations(trainer, ablations, runs)
    return trainer.conclude()


def train(request: Request, listener: Listener) -> list["FinishedTraining"]:
    """Each task that is picked from has a sweep, and so a turn, of its own."""
    tasks = request.axes.get("task", [])
    if len(tasks) > 1 and request.multirun and "top_k" in request.axes:
        return [_train(request.but(task=task), listener) for task in tasks]
    return [_train(request, listener)]
