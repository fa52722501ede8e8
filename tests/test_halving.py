"""The rule that decides which pilots run, and which go on."""

import re
import subprocess
import sys
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
import torch
from helpers import ROOT, point, write_molecules
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from qbet_cli.store.records import Pilot
from qbet_cli.store.rows import Goal
from qbet_cli.tasks.learner import PLATEAU, learner_class
from qbet_cli.tasks.loading import load_data
from qbet_cli.training.halving import RUNGS, Entrant, Scored, halve, in_order, plan_for_budget, promoted, rungs_for

GOAL = Goal("val_accuracy")


def pilot(value, plateau=False):
    return Pilot(value=value, loss=-value, plateau=plateau, seconds=0, share=0.5)


@given(
    st.integers(1, 90), st.integers(1, 9), st.integers(1, 3), st.integers(1, 5), st.floats(0.01, 1), st.integers(0, 3)
)
def test_the_budget_is_kept_and_no_family_is_dropped(count, families, recipes, seeds, budget, skipped):
    designs = [Scored(f"d{i:02}", f"f{i * families // count}", -i) for i in range(count)]
    plan = plan_for_budget(budget, designs, recipes, seeds, RUNGS[skipped:])
    order, reached = in_order(designs)[: plan.designs], {}
    assert {each.family for each in designs if each.design in order} == {each.family for each in designs}

    def pilots_at(entrants, share):
        reached.update(dict.fromkeys(entrants, share))
        return {each: pilot(int(each.design[1:]) - int(each.recipe) / 4) for each in entrants}

    kept = halve([Entrant(design, str(i)) for design in order for i in range(recipes)], plan, GOAL, pilots_at)
    assert kept
    assert len({each.design for each in kept}) == len(kept) <= plan.keep
    assert Entrant(max(order), "0") in kept
    spent = sum(share for each, share in reached.items() if each not in kept) + seeds * len(kept)
    assert spent <= plan.cost_with_finalists(seeds) + 1e-9
    is_the_least = plan.designs <= max(plan.keep + 1, len({each.family for each in designs}))
    assert is_the_least or spent <= budget * count * seeds + 1e-9


def test_without_scores_the_families_take_turns():
    designs = [Scored(name, name[0], None) for name in ("a1", "a2", "a3", "b1", "b2", "c1")]
    assert in_order(designs) == ["a1", "b1", "c1", "a2", "b2", "a3"]


@given(st.lists(st.floats(0, 100), min_size=4, max_size=4))
def test_the_score_of_a_pilot_on_its_plateau_is_not_read(values):
    pilots = {Entrant(f"slow{i}", ""): pilot(value, plateau=True) for i, value in enumerate(values)}
    pilots |= {Entrant(f"fast{i}", ""): pilot(50 + i) for i in range(4)}
    assert {each.design for each in promoted(pilots, 4, GOAL, False)} == {"fast3", "fast2", "slow0", "slow1"}


def test_no_pilot_is_looked_at_in_its_warm_up_or_after_a_few_steps():
    assert rungs_for(200, 0)[0] == 1 / 8
    assert rungs_for(1000, 200)[0] == 1 / 4


@pytest.mark.parametrize("task", ["digits", "qm9_smiles"])
def test_the_plateau_is_a_trivial_models_loss(task):
    found = point(f"task={task} width=4")
    path = write_molecules() if task == "qm9_smiles" else None
    data = load_data(found.settings.task.kind, found.options.stored(), path)
    run = found.runs(data.digest)[0]
    if task == "digits":
        trivial = stats.entropy(np.bincount(data.arrays["train_labels"]))
    else:  # H(next | last) = H(last, next) - H(last)
        pairs = [pair for row in data.arrays["train"] for pair in pairwise([0, *row[row > 0], 0])]
        counts = [list(Counter(each).values()) for each in (pairs, [last for last, _ in pairs])]
        trivial = stats.entropy(counts[0]) - stats.entropy(counts[1])
    losses = PLATEAU * trivial * np.array([0.99, 1.01])
    assert learner_class(run)([run], data, torch.device("cpu")).on_plateau({"val_loss": losses}).tolist() == [
        False,
        True,
    ]


def test_the_manuals_figures_are_what_the_stored_curves_give():
    output = subprocess.check_output([sys.executable, ROOT / "scripts/selection"], text=True)
    shown = re.sub(r"at budget=0.08\n\n.*?\n\n", "", output, flags=re.DOTALL)
    rows = [line for line in shown.splitlines() if line.startswith("|")]
    assert len(rows) == 38
    assert set(rows) <= set((ROOT / "docs/selection.md").read_text().splitlines())
