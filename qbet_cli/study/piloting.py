"""Running the pilots of a halving, for `select`, for `train select=halving` and for `reproduce`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from qbet_cli.config.specs import digest
from qbet_cli.store.records import Halving, Pilot, Round
from qbet_cli.study.estimates import Work
from qbet_cli.study.listener import counted
from qbet_cli.study.trainer import Trainer, Wanted
from qbet_cli.tasks import options_of_run
from qbet_cli.tasks.loading import data_of, steps_of
from qbet_cli.training.halving import Entrant, Plan, Scored, halve, in_order, rungs_for
from qbet_cli.training.planning import pilot_name


def scored(pilots: Sequence[Wanted], ridge: Mapping[str, float]) -> list[Scored]:
    models = {each.run.model.id: each.run.model for each in pilots}
    return [Scored(key, model.family, ridge.get(key)) for key, model in models.items()]


def rungs_of(pilot: Wanted) -> list[float]:
    run = pilot.run
    steps = steps_of(run, data_of(run, pilot.data_path))
    return rungs_for(steps, run.recipe.warmup)


def entering(pilots: Sequence[Wanted], ridge: Mapping[str, float], plan: Plan) -> list[Wanted]:
    """The pilots of the designs that the plan has room for, the most promising first."""
    order = in_order(scored(pilots, ridge))[: plan.designs]
    return [each for design in order for each in pilots if each.run.model.id == design]


@dataclass
class Piloting:
    trainer: Trainer
    entrants: list[Wanted]  # in the order of `entering`
    plan: Plan

    @cached_property
    def id(self) -> str:
        return digest([[each.run.id for each in self.entrants], self.plan])

    @property
    def described(self) -> str:
        stages = [f"{counted(stage.entrants, 'pilot')} to {stage.share:.0%}" for stage in self.plan.stages]
        pilots = f"{', '.join(stages)} of the schedule, then " if stages else ""
        return f"{pilots}{counted(self.plan.keep, 'design')} in full"

    def forecast(self) -> tuple[list[Work], list[Wanted]]:
        """Stand-ins for the pilots' work and for the finalists, before it is known which go on."""
        stored = self.trainer.store.folder(self.entrants[0].run.task, "halving").record(self.id, Halving)
        if stored and not self.trainer.settings.force:
            return [], [each for each in self.entrants if each.run.id in stored.kept_runs]
        work, reached = [], 0.0
        for stage in self.plan.stages:
            work += [Work(each, stage.share - reached) for each in self.entrants[: stage.entrants]]
            reached = stage.share
        firsts = {each.run.model.id: each for each in reversed(self.entrants)}
        return work, list(firsts.values())[-self.plan.keep :]

    def run(self) -> Halving:
        store, first = self.trainer.store, self.entrants[0].run
        wanted = {Entrant(each.run.model.id, each.run.id): each for each in self.entrants}
        goal, rounds, reached = options_of_run(first).goal, list[Round](), dict[Entrant, float]()

        def pilots_at(entrants: list[Entrant], share: float) -> dict[Entrant, Pilot]:
            self.trainer.execute([wanted[each] for each in entrants], share, f"Pilots to {share:.0%}")
            records = {each: store.run(wanted[each].run).record(pilot_name(share), Pilot) for each in entrants}
            pilots = {each: record for each, record in records.items() if record}
            values: dict[str, float] = {}
            for each in sorted(pilots, key=lambda each: -goal.merit(pilots[each].value)):
                values.setdefault(each.design, pilots[each].value)
                reached[each] = pilots[each].share
            rounds.append(Round(share=share, values=values, entrants=len(entrants)))
            return pilots

        kept = halve(list(wanted), self.plan, goal, pilots_at)
        spent = dict.fromkeys((each.design for each in reached), 0.0)
        for each, share in reached.items():
            spent[each.design] += share
        record = Halving(
            id=self.id,
            keep=self.plan.keep,
            rounds=rounds,
            kept=[each.design for each in kept],
            kept_runs=[each.recipe for each in kept],
            spent=spent,
            entrants=[each.run.id for each in self.entrants],
        )
        store.folder(first.task, "halving").save(record.id, record)
        return record
