"""One study's stored curves, as a selector may read them."""

import re
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import pandas as pd
from spaces import SPACES

from qbet_cli.store.records import Pilot
from qbet_cli.store.rows import Goal
from qbet_cli.training.halving import RUNGS, Entrant, Scored, rungs_for

FOLDER = Path(__file__).with_name("curves")


def column(name: str, share: float) -> str:
    return f"{name}_at_1/{round(1 / share)}"


class Split(NamedTuple):
    seen: list[int]  # the selector's seeds. Its pilots use the first.
    unseen: list[int]


class Curves:
    """An entrant's `recipe` is "usual", "lower" or "higher", for its learning rate."""

    def __init__(self, name: str) -> None:
        self.name, self.goal = name, Goal("value", SPACES[name].lower_is_better)
        runs, designs = (pd.read_csv(FOLDER / f"{name}{end}.csv", dtype={"config": str}) for end in ("", "-designs"))
        rates = sorted(set(runs.lr))
        names = dict(zip(rates, ["lower", "usual", "higher"] if len(rates) == 3 else ["usual"], strict=True))
        self.recipes = sorted(names.values(), key=["usual", "lower", "higher"].index)
        self.rungs = rungs_for(designs.steps[0], designs.warmup[0])
        self.scored, self.auc, self.alias = dict[str, Scored](), dict[str, float](), dict[str, str]()
        for row in designs.itertuples():
            self.scored[row.config] = Scored(row.config, row.family, None if pd.isna(row.ridge) else row.ridge)
            self.auc[row.config] = row.auc
            # What the design is called in other studies. Amplitude encoding takes its qubits from the data.
            is_amplitude = "amplitude" in row.label or "circuit_centric" in row.label
            self.alias[row.config] = re.sub(r" q\d+", "", row.label) if is_amplitude else row.label
        self._runs, self._pilots = {}, {}
        for row in runs.to_dict("records"):
            key = Entrant(row["config"], names[row["lr"]]), row["seed"]
            self._runs[key] = row
            for share in RUNGS:
                value, loss, plateau = (row.get(column(each, share)) for each in ("value", "loss", "plateau"))
                self._pilots[*key, share] = Pilot(value=value, loss=loss, plateau=plateau, seconds=0, share=share)
        seeds = sorted(set(runs.seed))
        self.splits = []  # Every half of the seeds, with the pilots' seed taken in turn.
        for number, half in enumerate(combinations(seeds, len(seeds) // 2)):
            turn = number % len(half)
            self.splits.append(Split([*half[turn:], *half[:turn]], [seed for seed in seeds if seed not in half]))

    def entrants(self, designs: Sequence[str]) -> list[Entrant]:
        return [Entrant(design, recipe) for design in designs for recipe in self.recipes]

    def pilots(self, entrants: Sequence[Entrant], seed: int, share: float) -> dict[Entrant, Pilot]:
        return {entrant: self._pilots[entrant, seed, share] for entrant in entrants}

    def ended(self, design: str, seed: int) -> dict[Entrant, Pilot]:
        """One seed of each recipe, at the end of the schedule."""
        runs = {entrant: self._runs[entrant, seed] for entrant in self.entrants([design])}
        return {each: Pilot.model_construct(value=run["value"], loss=run.get("loss")) for each, run in runs.items()}

    def mean(self, entrant: Entrant, seeds: Sequence[int], name: str = "judged") -> float:
        return fmean(self._runs[entrant, seed].get(name, 0.0) for seed in seeds)

    def best(self, finalists: Sequence[Entrant], seeds: Sequence[int]) -> Entrant:
        """As `qbet select` chooses among the designs that it has trained in full."""

        def merit(entrant: Entrant) -> tuple[float, float]:
            return round(self.goal.merit(self.mean(entrant, seeds, "value")), 9), -self.mean(entrant, seeds, "loss")

        return max(finalists, key=merit)
