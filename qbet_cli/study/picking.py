"""Training what is picked from a sweep: by its ranking and by ridge, or by halving."""

from typing import NamedTuple

from qbet_cli.config.identity import Run
from qbet_cli.config.labels import labels_of
from qbet_cli.config.specs import digest
from qbet_cli.errors import QbetError
from qbet_cli.screening.ridge_job import RidgeJob, ridge_job
from qbet_cli.store.records import Picked, Picks
from qbet_cli.store.rows import ridge_in
from qbet_cli.study import ranking
from qbet_cli.study.estimates import Work
from qbet_cli.study.piloting import Piloting, entering, rungs_of, scored
from qbet_cli.study.ranking import Pick, RankedSweep
from qbet_cli.study.shells import recipes_for
from qbet_cli.study.trainer import Trainer
from qbet_cli.tasks import kind_of
from qbet_cli.tasks.loading import load_data
from qbet_cli.training.halving import plan_within


class Ridge(NamedTuple):
    scores: dict[str, float]  # by config
    data: str | None = None  # its digest


def _ridge(trainer: Trainer, sweep: RankedSweep) -> Ridge:
    """The sweep's own scores, if they are of this data. Otherwise they are computed, but not in a dry run."""
    context, kind = trainer.context, sweep.record.kind
    if not kind_of(kind).labelled:
        return Ridge({})
    first = recipes_for(context.request, [sweep.ranked[0].model])[0]
    options, path = first.options.stored(), first.settings.data
    data = load_data(kind, options, path).digest
    scores = ridge_in(sweep.rows, data)
    if scores or context.settings.dry_run:
        return Ridge(scores, data)

    def launch(lacking: RidgeJob) -> None:
        trainer.launch(lacking.pieces(trainer.launch.workers), "Ridge scores")

    job = ridge_job([row.spec for row in sweep.rows], kind, options, path)
    values, failures = job.scores(context.store, False, launch)
    for spec in [spec for spec in job.specs if spec.id in failures][:1]:
        context.listener.note(f"{len(failures):,} designs, such as {spec.label}, have {failures[spec.id]}")
    return Ridge({spec.model.id: values[spec.id] for spec in job.specs if spec.id in values}, data)


def _train(trainer: Trainer, sweep: RankedSweep, picks: list[Pick], ridge: Ridge) -> list[Run]:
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
        record = Picks(
            sweep=sweep.record.id,
            rank_by=rank_by,
            runs=[run.id for run in runs],
            picks=[Picked(config=pick.model.id, role=pick.role, rank=pick.rank) for pick in picks],
            ridge=ridge.scores,
            ridge_data=ridge.data,
        )
        trainer.store.folder(sweep.record.task, "picks").save(digest(record.model_dump()), record)
    return runs


def train_ranked(trainer: Trainer, sweep: RankedSweep) -> list[Run]:
    settings, picks, ridge = trainer.settings, ranking.choose(trainer.context, sweep.ranked), Ridge({})
    unpicked = {pick.model.id for pick in sweep.ranked if pick.hybrid} - {pick.model.id for pick in picks}
    if settings.ridge_k and settings.top_k and settings.rank_by != "ridge" and unpicked:
        ridge = _ridge(trainer, sweep)
        picks += ranking.best_by_ridge(picks, sweep.ranked, ridge.scores, settings.ridge_k)
        if settings.dry_run and ridge.data and not ridge.scores:
            trainer.context.listener.note(f"The best {settings.ridge_k} by ridge are added once they are scored.")
    return _train(trainer, sweep, picks, ridge)


def train_by_halving(trainer: Trainer, sweep: RankedSweep) -> list[Run]:
    context, settings, by_id = trainer.context, trainer.settings, {pick.model.id: pick for pick in sweep.ranked}
    points = recipes_for(context.request.but(seeds=1), [pick.model for pick in sweep.ranked])
    if not isinstance(settings.top_k, int) or len(points) > len(by_id):
        raise QbetError("select=halving needs a number for top_k, and one value for each training setting.")
    pilots, everything = trainer.wanted(points), len(by_id) * settings.seeds
    allowance = settings.pilot_budget * everything
    plan = plan_within(allowance, scored(pilots, {}), 1, settings.top_k, rungs_of(pilots[0]))
    ridge = _ridge(trainer, sweep) if plan.designs < len(by_id) else Ridge({})
    piloting = Piloting(trainer, entering(pilots, ridge.scores, plan), plan)
    context.listener.note(f"Halving {plan.designs} of {len(by_id)} designs: {piloting.described}.")
    if settings.dry_run:
        work, finalists = piloting.forecast()
        trainer.say_time(work + [Work(each, settings.seeds) for each in finalists])
        return []
    record = piloting.run()
    if not record.kept:
        return []
    kept = [by_id[key]._replace(role="halving") for key in record.kept]
    picks = ranking.with_baselines(kept, sweep.ranked, context.request)
    runs = _train(trainer, sweep, picks + ranking.controls(picks, sweep.ranked, settings.controls or 0), ridge)
    runs_of_designs = [run for run in runs if run.model.id in by_id]
    trained = {run.model.id for run in runs_of_designs}
    spent = len(runs_of_designs) + sum(share for key, share in record.spent.items() if key not in trained)
    context.listener.note(
        f"Halving spent {spent:.1f} full runs, {spent / everything:.0%} of the {everything} "
        "that training everything takes."
    )
    return runs
