"""`qbet select`'s rule and its rivals, replayed. Each returns the entrants that it would train in full."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random

from curves import Curves, Split

from qbet_cli.training.halving import RUNGS, Entrant, Plan, best_pilots, halve, in_order, plan_for_budget


@dataclass(frozen=True)
class Replay:
    curves: Curves
    designs: Sequence[str]
    split: Split
    budget: float
    elsewhere: dict[Entrant, float]  # by a design's alias: its mean place in the other studies, from 0 to 1
    chance: Random

    @cached_property
    def plan(self) -> Plan:
        scored = [self.curves.scored[design] for design in self.designs]
        return plan_for_budget(self.budget, scored, len(self.curves.recipes), len(self.split.seen), self.curves.rungs)

    @property
    def cost(self) -> float:
        """In full runs: what `select` spends, and so what each rival may."""
        tuning = self.plan.keep * (len(self.curves.recipes) - 1)
        return self.plan.cost_with_finalists(len(self.split.seen)) + tuning

    def affordable(self, order: Sequence[str]) -> list[Entrant]:
        return [Entrant(design, "usual") for design in order[: max(1, round(self.cost / len(self.split.seen)))]]


def select(replay: Replay) -> list[Entrant]:
    curves, seed = replay.curves, replay.split.seen[0]
    order = in_order([curves.scored[design] for design in replay.designs])[: replay.plan.designs]
    kept = halve(
        curves.entrants(order), replay.plan, curves.goal, lambda alive, share: curves.pilots(alive, seed, share)
    )
    return [best_pilots(curves.ended(each.design, seed), curves.goal)[0] for each in kept]


def at_random(replay: Replay) -> list[Entrant]:
    return replay.affordable(replay.chance.sample(replay.designs, len(replay.designs)))


def by_auc(replay: Replay) -> list[Entrant]:
    return replay.affordable(sorted(replay.designs, key=lambda design: -replay.curves.auc[design]))


def by_ridge(replay: Replay) -> list[Entrant]:
    scores = {design: replay.curves.scored[design].ridge for design in replay.designs}
    return [] if None in scores.values() else replay.affordable(sorted(scores, key=lambda design: -scores[design]))


def one_pilot(replay: Replay) -> list[Entrant]:
    """Every design at the usual rate, as far as half the cost allows. The rest goes to the best of them."""
    curves, count, seeds = replay.curves, len(replay.designs), replay.split.seen
    share = max((each for each in RUNGS if count * each <= replay.cost / 2), default=RUNGS[0])
    pilots = curves.pilots([Entrant(design, "usual") for design in replay.designs], seeds[0], share)
    order = sorted(pilots, key=lambda each: (-curves.goal.merit(pilots[each].value), pilots[each].loss or 0))
    return order[: max(1, round((replay.cost - count * share) / (len(seeds) - share)))]


def best_elsewhere(replay: Replay) -> list[Entrant]:
    """The designs that did best in the other studies, each at the rate that did."""
    places = {}
    for entrant in replay.curves.entrants(replay.designs):
        known = entrant._replace(design=replay.curves.alias[entrant.design])
        if known in replay.elsewhere:
            places[entrant] = replay.elsewhere[known]
    firsts: dict[str, Entrant] = {}
    for entrant in sorted(places, key=lambda each: -places[each]):
        firsts.setdefault(entrant.design, entrant)
    return [firsts[each.design] for each in replay.affordable(list(firsts))]


def everything(replay: Replay) -> list[Entrant]:
    """No rival, as it costs far more. Its regret is what the noise between seeds alone leaves."""
    return replay.curves.entrants(replay.designs)


SELECTORS: dict[str, Callable[[Replay], list[Entrant]]] = {
    "`select`": select,
    "Random": at_random,
    "AUC": by_auc,
    "`ridge`": by_ridge,
    "One pilot": one_pilot,
    "Best elsewhere": best_elsewhere,
    "Everything": everything,
}
