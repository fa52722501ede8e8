"""The training that `select` does: pilots, tuned finalists and baselines, and the best hybrid's ablations."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from qbet_cli.config.identity import Run
from qbet_cli.config.specs import digest
from qbet_cli.store.records import Picked, Picks, Pilot
from qbet_cli.store.rows import Seeds, best_first, by_configuration
from qbet_cli.study.estimates import Work
from qbet_cli.study.listener import counted
from qbet_cli.study.piloting import Piloting, entering, rungs_of, scored
from qbet_cli.study.trainer import Trainer, Wanted, name_of
from qbet_cli.study.training import variants_of
from qbet_cli.tasks import options_of_run
from qbet_cli.tasks.loading import data_of, steps_of
from qbet_cli.training.halving import Entrant, Plan, best_pilots, plan_for_budget
from qbet_cli.training.planning import ensembles, is_stored, pilot_name

USUAL_BUDGET = 0.08
FREE_STEPS = 20_000  # The default budget is never less than this. Runs that train as one network count once.


def _first_seeds(wanted: Sequence[Wanted]) -> list[Wanted]:
    """One run of each design at each recipe."""
    firsts: dict[str, Wanted] = {}
    for each in wanted:
        firsts.setdefault(each.run.series, each)
    return list(firsts.values())


def _all_seeds(wanted: Sequence[Wanted], chosen: Sequence[Wanted]) -> list[Wanted]:
    series = {each.run.series for each in chosen}
    return [each for each in wanted if each.run.series in series]


def _all_recipes(wanted: Sequence[Wanted], chosen: Sequence[Wanted]) -> list[Wanted]:
    designs = {each.run.model.id for each in chosen}
    return [each for each in wanted if each.run.model.id in designs]


def _tuning_runs(wanted: Sequence[Wanted]) -> list[Wanted]:
    """One seed of each recipe, of the designs that have several."""
    firsts = _first_seeds(wanted)
    recipes = Counter(each.run.model.id for each in firsts)
    return [each for each in firsts if recipes[each.run.model.id] > 1]


@dataclass
class Contest:
    """Every choice here is made on the task's goal, which is never a metric of the test set."""

    trainer: Trainer
    hybrids: list[Wanted]  # every design, recipe and seed
    baselines: list[Wanted]

    @cached_property
    def pilots(self) -> list[Wanted]:
        return _first_seeds(self.hybrids)

    @cached_property
    def designs(self) -> int:
        return len({each.run.model.id for each in self.pilots})

    @cached_property
    def recipes(self) -> int:
        """Of each design."""
        return max(Counter(each.run.model.id for each in self.pilots).values(), default=1)

    @cached_property
    def budget(self) -> float:
        """At `recipes` or more, it pays for everything."""
        typed = self.trainer.settings.budget
        if typed == "all" or not self.hybrids:
            return self.recipes
        if typed is not None:
            return typed
        data = data_of(self.hybrids[0].run, self.hybrids[0].data_path)
        networks = ensembles([each.run for each in self.hybrids], together=False)
        everything = sum(steps_of(runs[0], data) for runs in networks)
        return max(USUAL_BUDGET, self.recipes * FREE_STEPS / everything)

    @cached_property
    def plan(self) -> Plan | None:
        """None if everything is trained."""
        if self.budget >= self.recipes:
            return None
        seeds = self.trainer.settings.seeds
        return plan_for_budget(self.budget, scored(self.pilots, {}), self.recipes, seeds, rungs_of(self.pilots[0]))

    def _piloting(self, ridge: Mapping[str, float]) -> Piloting:
        assert self.plan
        return Piloting(self.trainer, entering(self.pilots, ridge, self.plan), self.plan)

    @property
    def described(self) -> str:
        seeds, baselines = self.trainer.settings.seeds, len({each.run.model.id for each in self.baselines})
        field = (
            f"{counted(self.designs, 'hybrid design')} at {counted(self.recipes, 'recipe')} each, and "
            f"{counted(baselines, 'classical baseline')}, with {counted(seeds, 'seed')}."
        )
        if self.plan is None:
            return f"{field} All are trained in full."
        share = self.plan.cost_with_finalists(seeds) / (self.designs * seeds)
        least = ", the least that leaves out no family" if share > self.budget else ""
        return (
            f"{field} Of {counted(self.plan.designs, 'design')}: {self._piloting({}).described}. "
            f"That is a budget of {share:.2f}{least}. Baselines, ablations and tuning the finalists are extra."
        )

    def _tuned(self, wanted: Sequence[Wanted]) -> list[Wanted]:
        """Each design at the recipe whose seed ended best. One that is not tuned yet stands at its first.

        Short pilots favour high rates, so a finalist that kept its pilot's rate would meet the baselines untuned.
        """
        store, by_design = self.trainer.store, dict[str, list[Wanted]]()
        for each in _first_seeds(wanted):
            by_design.setdefault(each.run.model.id, []).append(each)
        chosen = []
        for design, own in by_design.items():
            records = {Entrant(design, each.run.id): store.run(each.run).record(pilot_name(1), Pilot) for each in own}
            pilots = {entrant: record for entrant, record in records.items() if record}
            order = best_pilots(pilots, options_of_run(own[0].run).goal)
            chosen.append(next(each for each in own if not order or each.run.id == order[0].recipe))
        return _all_seeds(wanted, chosen)

    def _ablated(self, runs: Sequence[Run], like: Wanted) -> list[Wanted]:
        variants = [each for run in runs for each in variants_of(run, list(run.model.ablations))]
        return self.trainer.current([like._replace(run=each) for each in variants]) if variants else []

    def _best_hybrid(self, finalists: Sequence[Wanted]) -> Seeds | None:
        store = self.trainer.store
        stored = [store.stored_run(store.run(each.run)) for each in finalists]
        configurations = by_configuration(run for run in stored if run)
        if not configurations:
            return None
        ranked = best_first(configurations, options_of_run(finalists[0].run).goal)
        return next((seeds for seeds in ranked if not seeds.failures), None)

    def forecast(self, ridge: Mapping[str, float]) -> list[Work]:
        """The work that is left, with stand-ins for the designs that are yet to be chosen."""
        store, force = self.trainer.store, self.trainer.settings.force
        work, finalists, baselines = list[Work](), self.hybrids, self.baselines
        if self.plan:
            work, kept = self._piloting(ridge).forecast()
            untuned = _all_recipes(self.hybrids, kept)
            finalists, baselines = self._tuned(untuned), self._tuned(self.baselines)
            others = [each for each in _tuning_runs(untuned + self.baselines) if each not in finalists + baselines]
            work += [Work(each) for each in others if force or not is_stored(store, each.run, 1)]
        best = self._best_hybrid(finalists)
        winner = (
            [run.spec for run in best.runs] if best else [each.run for each in _all_seeds(finalists, finalists[:1])]
        )
        whole = finalists + baselines + (self._ablated(winner, finalists[0]) if finalists else [])
        return work + [Work(each) for each in whole if force or not is_stored(store, each.run, None)]

    def run(self, sweep: str, ridge: Mapping[str, float]) -> None:
        trainer, finalists, baselines = self.trainer, self.hybrids, self.baselines
        if self.plan:
            piloting = self._piloting(ridge)
            kept = piloting.run().kept_runs
            untuned = _all_recipes(self.hybrids, [each for each in piloting.entrants if each.run.id in kept])
            trainer.execute(_tuning_runs(untuned + self.baselines), pause_at=1, title="Tuning finalists and baselines")
            finalists, baselines = self._tuned(untuned), self._tuned(self.baselines)
        trainer.carry_out(finalists + baselines)
        best = self._best_hybrid(finalists)
        ablated = self._ablated([run.spec for run in best.runs], finalists[0]) if best else []
        if ablated:
            trainer.context.listener.note(f"Ablating {ablated[0].run.model.name}.")
            trainer.carry_out(ablated)
        roles = {each.run.model.id: "baseline" for each in baselines}
        roles |= {each.run.model.id: "halving" if self.plan else "top" for each in finalists}
        record = Picks(
            sweep=sweep,
            rank_by="ridge",
            runs=[each.run.id for each in finalists + baselines + ablated],
            picks=[Picked(config=config, role=role) for config, role in roles.items()],
            tuned=True,
        )
        trainer.store.folder(trainer.settings.task.name, "picks").save(digest(record.model_dump()), record)

    def failures(self) -> dict[str, str]:
        """That a design diverges at one of the rates is a finding of the tuning, and no failure."""
        failures = self.trainer.failures
        everyone = self.hybrids + self.baselines
        diverged = {each.run.series for each in everyone if "diverged" in failures.get(name_of(each.run), "")}
        sound = {each.run.model.id for each in everyone if each.run.series not in diverged}
        excused = {name_of(each.run) for each in everyone if each.run.series in diverged and each.run.model.id in sound}
        return {name: cause for name, cause in failures.items() if name not in excused}
