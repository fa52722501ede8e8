"""The training that follows from stored results: a sweep's picks, halving, and ablations."""

from dataclasses import replace

from qbet_cli.commands.picking import named_model, recipes_for
from qbet_cli.commands.terminal import say, show_table
from qbet_cli.commands.trainer import Trainer
from qbet_cli.config.specs import Ablation, Run, digest
from qbet_cli.errors import QbetError
from qbet_cli.store.results import Record
from qbet_cli.tasks import kind_of
from qbet_cli.training import selection
from qbet_cli.training.halving import halve, schedule
from qbet_cli.training.selection import Pick
from qbet_cli.training.trained import chosen_model


def _train(trainer: Trainer, sweep: Record, picks: list[Pick]) -> list[Run]:
    rank_by = trainer.settings.rank_by
    rows = (
        [pick.role, pick.rank, pick.model.label, None if pick.score is None else f"{pick.score:.4g}"] for pick in picks
    )
    show_table(["pick", "rank", "configuration", rank_by], rows)
    runs = trainer.train(recipes_for(trainer.request, sweep["task"], [pick.model for pick in picks]))
    if not trainer.settings.dry_run:
        record = {"sweep": sweep["id"], "rank_by": rank_by, "runs": [run.id for run in runs]}
        record["picks"] = [{"config": pick.model.id, "role": pick.role, "rank": pick.rank} for pick in picks]
        trainer.store.folder(sweep["task"], "picks").save(digest(record), record)
    return runs


def _halve_and_train(trainer: Trainer, sweep: Record, ranked: list[Pick]) -> list[Run]:
    settings, by_id = trainer.settings, {pick.model.id: pick for pick in ranked}
    points = recipes_for(trainer.request.but(seeds=1), sweep["task"], [pick.model for pick in ranked])
    if not isinstance(settings.top_k, int) or len(points) > len(ranked):
        raise QbetError("select=halving needs a number for top_k, and one value for each training setting.")
    wanted = {each.run.id: each for each in trainer.wanted(points)}
    budget = settings.pilot_budget * settings.seeds  # The rounds spend it all on one seed.
    rounds = schedule(len(wanted), settings.top_k, budget)
    steps = "".join(f"{entrants} to {share:.1%} of the schedule, " for entrants, share in rounds)
    say(f"Halving: {steps}then the best {settings.top_k} in full.")
    if settings.dry_run:
        return []

    def pilot(runs: list[Run], share: float) -> None:
        trainer.execute([wanted[run.id] for run in runs], share)

    record = halve(trainer.store, [each.run for each in wanted.values()], settings.top_k, budget, pilot)
    picks = selection.with_baselines([by_id[key]._replace(role="halving") for key in record["kept"]], ranked)
    if not picks:
        return []
    runs = _train(trainer, sweep, picks + selection.controls(picks, ranked, settings.controls or 0))
    trained = {run.model.id for run in runs}
    spent = len(runs) + sum(share for key, share in record["spent"].items() if key not in trained)
    everything = len(trained | by_id.keys()) * settings.seeds
    say(
        f"Halving spent {spent:.1f} full runs, "
        f"{spent / everything:.0%} of the {everything} that training everything takes."
    )
    return runs


def train_picks(trainer: Trainer, sweep: Record, ranked: list[Pick]) -> list[Run]:
    if trainer.settings.select == "halving":
        return _halve_and_train(trainer, sweep, ranked)
    return _train(trainer, sweep, selection.choose(ranked, trainer.settings))


def train_ablations(trainer: Trainer, ablations: list[Ablation], among: list[Run]) -> None:
    """The winner again, with its own recipe and seeds, less part of its circuit. Without `among`, of all stored."""
    request, store = trainer.request, trainer.store
    if among:
        winner = chosen_model(store, None, "hybrid", {"id": [run.id for run in among]})
    else:
        winner = named_model(request, "hybrid")
    run = winner.run
    say(f"Ablating {winner}")
    if run.model.architecture == "vqc" and "frozen" in ablations:
        raise QbetError("With frozen angles the VQC has nothing to train. Use ablate=unentangled.")
    seeds = sorted(other.seed for other, _, _ in store.runs(run.task) if other.but(seed=run.seed) == run)
    shell = recipes_for(request, run.task, [run.model])[0]
    shell = replace(shell, recipe=run.recipe, backend=run.backend, options=kind_of(run.kind).options(**run.options))
    settings = shell.settings.but(seeds=1, data=trainer.settings.data or winner.record["data_path"])
    models = [run.model.but(ablate=each) for each in (None, *ablations)]
    trainer.train([replace(shell, model=model, settings=settings.but(seed=seed)) for model in models for seed in seeds])
