"""Successive halving: which pilots run, how far, and which of them go on. It trains nothing itself.

A pilot is one seed of one design at one learning rate, paused part-way through its full schedule. Costs are in
full runs. docs/selection.md has the measurements behind the constants.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from qbet_cli.store.records import Pilot
from qbet_cli.store.rows import Goal

RUNGS = (1 / 16, 1 / 8, 1 / 4, 1 / 2)  # the shares of the schedule at which pilots are compared
FEWEST_STEPS = 25  # that a pilot takes before it is first looked at
FINALISTS_SHARE = 0.45  # of the budget of `qbet select`


class Scored(NamedTuple):
    design: str
    family: str
    ridge: float | None


class Entrant(NamedTuple):
    design: str
    recipe: str  # tells a design's pilots apart


class Stage(NamedTuple):
    entrants: int
    share: float


class Plan(NamedTuple):
    designs: int  # how many enter, from the front of `in_order`
    stages: list[Stage]
    keep: int

    @property
    def cost(self) -> float:
        """Of the pilots. One that goes on does so from where it paused."""
        reached = [0.0, *(stage.share for stage in self.stages)]
        return sum(stage.entrants * (stage.share - before) for stage, before in zip(self.stages, reached, strict=False))

    def cost_with_finalists(self, seeds: int) -> float:
        reached = self.stages[-1].share if self.stages else 0
        return self.cost + self.keep * (seeds - reached)


def in_order(designs: Sequence[Scored]) -> list[str]:
    """Each family's best by ridge, and then the rest by ridge. Without scores, the families take turns."""
    turns: dict[Scored, int] = {}
    for design in sorted(designs, key=lambda each: (each.ridge is None, -(each.ridge or 0), each.design)):
        turns[design] = sum(other.family == design.family for other in turns)
    order = sorted(turns, key=lambda each: min(turns[each], 1) if each.ridge is not None else turns[each])
    return [each.design for each in order]


def rungs_for(steps: int, warmup: int) -> list[float]:
    """During the warm-up a model has hardly begun to learn."""
    return [share for share in RUNGS if share * steps >= max(warmup, FEWEST_STEPS)] or [RUNGS[-1]]


def _stages(entrants: int, keep: int, rungs: Sequence[float]) -> list[Stage]:
    """The field shrinks by the same factor at each rung, down to `keep` after the last."""
    sizes = [round(entrants * (keep / entrants) ** (i / len(rungs))) for i in range(len(rungs))]
    return [Stage(max(size, keep + 1), share) for size, share in zip(sizes, rungs, strict=True) if entrants > keep]


def plan_within(allowance: float, designs: Sequence[Scored], recipes: int, keep: int, rungs: Sequence[float]) -> Plan:
    """The most designs whose pilots the allowance pays for, but at least one of each family."""
    keep = min(keep, len(designs))
    fewest = max(min(keep + 1, len(designs)), len({each.family for each in designs}))
    plans = [Plan(count, _stages(count * recipes, keep, rungs), keep) for count in range(fewest, len(designs) + 1)]
    return max((plan for plan in plans if plan.cost <= allowance), default=plans[0])


def plan_for_budget(budget: float, designs: Sequence[Scored], recipes: int, seeds: int, rungs: Sequence[float]) -> Plan:
    """`budget` is a share of training every design at one rate with all seeds. It pays for the finalists too."""
    runs = budget * len(designs) * seeds
    keep = max(1, min(len(designs), int(FINALISTS_SHARE * runs / seeds)))
    return plan_within(runs - keep * (seeds - rungs[-1]), designs, recipes, keep, rungs)


def best_pilots(pilots: Mapping[Entrant, Pilot], goal: Goal) -> list[Entrant]:
    """By the sum of their places on the goal's metric and on the validation loss, which is less noisy."""
    merits = [goal.merit(pilot.value) for pilot in pilots.values()]
    losses = [pilot.loss or 0.0 for pilot in pilots.values()]

    def places(entrant: Entrant) -> tuple[int, float]:
        merit, loss = goal.merit(pilots[entrant].value), pilots[entrant].loss or 0.0
        return sum(other > merit for other in merits) + sum(other < loss for other in losses), loss

    return sorted(pilots, key=places)


def _one_for_each_design(entrants: Sequence[Entrant]) -> list[Entrant]:
    firsts: dict[str, Entrant] = {}
    for entrant in entrants:
        firsts.setdefault(entrant.design, entrant)
    return list(firsts.values())


def promoted(pilots: Mapping[Entrant, Pilot], places: int, goal: Goal, distinct: bool) -> list[Entrant]:
    """Those that go on, given in the order in which they entered.

    A pilot on its first plateau has shown nothing yet, so its score is not read. Such pilots share the places that
    their number entitles them to, in the order of entry.
    """
    waiting = [entrant for entrant, pilot in pilots.items() if pilot.plateau]
    judged = best_pilots({entrant: pilot for entrant, pilot in pilots.items() if not pilot.plateau}, goal)
    for_judged = places - places * len(waiting) // max(1, len(pilots))
    if distinct:
        judged = _one_for_each_design(judged)
    order = [*judged[:for_judged], *waiting, *judged[for_judged:]]
    return (_one_for_each_design(order) if distinct else order)[:places]


def halve(
    entrants: Sequence[Entrant],
    plan: Plan,
    goal: Goal,
    pilots_at: Callable[[list[Entrant], float], Mapping[Entrant, Pilot]],
) -> list[Entrant]:
    """The finalists, of different designs and best first. `pilots_at` leaves out a pilot that has failed."""
    alive = list(entrants)
    for number, stage in enumerate(plan.stages, 1):
        found = pilots_at(alive, stage.share)
        is_last = number == len(plan.stages)
        places = plan.keep if is_last else plan.stages[number].entrants
        alive = promoted({each: found[each] for each in entrants if each in found}, places, goal, distinct=is_last)
    return _one_for_each_design(alive)[: plan.keep]
