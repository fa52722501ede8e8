"""qbet train"""

from dataclasses import replace
from importlib.util import find_spec

from qbet_cli.commands import picking
from qbet_cli.commands.request import Request
from qbet_cli.commands.terminal import say, say_failures, say_skipped
from qbet_cli.config.settings import Point, Settings
from qbet_cli.config.specs import Ablation, Recipe, Run, digest
from qbet_cli.errors import QbetError
from qbet_cli.store.results import Record, Store
from qbet_cli.tasks import kind_of
from qbet_cli.training import selection
from qbet_cli.training.selection import Pick


class _Training:
    def __init__(self, request: Request, settings: Settings, store: Store) -> None:
        # Imported only now, so that a mistake in the request is refused before PyTorch loads.
        from qbet_cli.commands import launching, training

        self.training, self.request, self.settings, self.store = training, request, settings, store
        self.launch = launching.Launcher(request, settings, store)
        self.failures: dict[str, str] = {}
        self._described: set[str] = set()

    def full(self, points: list[Point]) -> list[Run]:
        wanted = self.training.runs_of(points, self._described)
        self.request.note_duplicates(
            len(points) - len({(point.runs("")[0].id, point.settings.data) for point in points})
        )
        say_skipped(self.request.skipped)
        self.request.skipped.clear()
        left, runs = (self.training.announce(self.store, wanted, self.settings.force), [each.run for each in wanted])
        if not self.settings.dry_run:
            self.training.execute(self.store, left, self.launch)
            self.training.show_results(self.store, runs)
            self.training.refresh(self.store, wanted)
            self.failures |= self.training.failures_of(self.store, runs)
        return runs

    def _halved(self, sweep: Record, ranked: list[Pick]) -> tuple[list[Pick], Record | None]:
        from qbet_cli.training.halving import halve, schedule

        settings = self.settings
        points = picking.recipes_for(self.request.but(seeds=1), sweep["task"], [pick.model for pick in ranked])
        if not isinstance(settings.top_k, int) or len(points) > len(ranked):
            raise QbetError("select=halving needs a number for top_k, and one value for each training setting.")
        wanted = self.training.runs_of(points, self._described)
        rounds = schedule(len(wanted), settings.top_k, settings.pilot_budget)
        say(
            "Halving: "
            + ", ".join(
                [
                    *(f"{n} to {share:.1%} of the schedule" for n, share in rounds),
                    f"then the best {settings.top_k} in full.",
                ]
            )
        )
        if settings.dry_run:
            return [], None

        def pilot(runs: list[Run], share: float) -> None:
            self.training.execute(self.store, [each for each in wanted if each.run in runs], self.launch, share)
            self.failures |= self.training.failures_of(
                self.store, [run for run in runs if self.store.run(run).failure()]
            )

        record = halve(self.store, [each.run for each in wanted], settings.top_k, settings.pilot_budget, pilot)
        by_id = {pick.model.id: pick for pick in ranked}
        picks = selection.with_baselines([by_id[key]._replace(role="halving") for key in record["kept"]], ranked)
        return picks + selection.controls(picks, ranked, settings.controls or 0), record

    def selected(self, sweep: Record, ranked: list[Pick]) -> None:
        settings, halving = self.settings, None
        if settings.select == "halving":
            picks, halving = self._halved(sweep, ranked)
        else:
            picks = selection.choose(ranked, settings)
        if not picks:
            return
        picking.show_picks(picks, settings.rank_by)
        runs = self.full(picking.recipes_for(self.request, sweep["task"], [pick.model for pick in picks]))
        if not settings.dry_run:
            record = {"sweep": sweep["id"], "rank_by": settings.rank_by, "runs": [run.id for run in runs]}
            record["picks"] = [{"config": pick.model.id, "role": pick.role, "rank": pick.rank} for pick in picks]
            self.store.folder(sweep["task"], "picks").save(digest(record), record)
        if halving:
            trained = {pick.model.id for pick in picks}
            spent = len(runs) + sum(share for key, share in halving["spent"].items() if key not in trained)
            everything = len(trained | {pick.model.id for pick in ranked}) * settings.seeds
            say(
                f"Halving spent {spent:.1f} full runs, "
                f"{spent / everything:.0%} of the {everything} that training everything takes."
            )

    def ablations(self) -> None:
        """The winner again, with its own recipe and seeds, less part of its circuit."""
        from qbet_cli.training.trained import chosen_model

        winner = chosen_model(self.store, self.settings.model, self.request.named_task(), "hybrid")
        run, asked = winner.run, self.request.axes.get("ablate", [self.settings.ablate])
        say(f"Ablating {winner}")
        kinds: list[Ablation] = [each for each in ("frozen", "unentangled") if {each, "all", True} & set(asked)]
        if run.model.architecture == "vqc" and "frozen" in kinds:
            raise QbetError("With frozen angles the VQC has nothing to train. Use ablate=unentangled.")
        seeds = [other.seed for other, _, _ in self.store.runs(run.task) if other.but(seed=run.seed) == run]
        shell = picking.recipes_for(self.request.but(drop=("ablate", *Recipe.model_fields)), run.task, [run.model])[0]
        shell = replace(shell, recipe=run.recipe, backend=run.backend, options=kind_of(run.kind).options(**run.options))
        common = shell.settings.but(seeds=1, data=self.settings.data or winner.record["data_path"])
        models = [run.model.but(ablate=each) for each in (None, *kinds)]
        self.full(
            [replace(shell, model=model, settings=common.but(seed=seed)) for model in models for seed in sorted(seeds)]
        )


def run(request: Request) -> int:
    tasks = request.axes.get("task", [])
    settings = replace(request, multirun=request.multirun or len(request.axes.get("ablate", [])) > 1).steering()
    store = Store(settings.output_dir)
    if settings.tensorboard and find_spec("tensorboard") is None:
        raise QbetError(
            'tensorboard=true needs TensorBoard. In the project\'s folder, run: pip install ".[tensorboard]"'
        )
    ranks = settings.top_k is not None or settings.bottom_k > 0
    if not ranks and (stray := [key for key in ("from", "select", "rank_by", "controls") if key in request.axes]):
        raise QbetError(f"{stray[0]}= chooses from a sweep. Say how many with top_k=.")
    if ranks and len(tasks) > 1:
        return max([run(request.but(task=task)) for task in tasks])
    if ranks:
        sweep, ranked = picking.ranked_sweep(request.but(drop=("ablate",)), store)
        request = request.but(task=sweep["task"])
        work = _Training(request.but(drop=("ablate",)), settings, store)
        work.selected(sweep, ranked)
    elif settings.ablate:
        work = _Training(request, settings, store)
    else:
        points = request.points("space")
        work = _Training(request, settings, store)
        work.full(points)
    if settings.ablate and not (ranks and settings.dry_run):
        work.request = request
        work.ablations()
    return say_failures(work.failures)
