"""Successive halving: train every candidate briefly, and keep the better part round by round."""

import math
from collections.abc import Callable, Sequence

from qbet_cli.config.identity import Run
from qbet_cli.config.specs import digest
from qbet_cli.store.records import Halving, Pilot, Round
from qbet_cli.store.results import Store
from qbet_cli.tasks import options_of_run
from qbet_cli.training.recording import pilot_name

CUT = 3  # about one in this many survives a round
LATEST_PAUSE = 0.75


def schedule(candidates: int, keep: int, budget: float) -> list[tuple[int, float]]:
    """Each round's entrants, and the share of the full schedule at which it pauses them.

    Every round gets an equal part of the budget, which is in full runs for each candidate.
    """
    count = math.ceil(math.log(candidates / keep, CUT) - 1e-9) if candidates > keep else 0
    rounds, reached = [], 0.0
    for i in range(count):
        entrants = round(candidates * (keep / candidates) ** (i / count))
        reached = min(LATEST_PAUSE, reached + budget * candidates / count / entrants)
        rounds.append((entrants, round(reached, 6)))
    return rounds


def halve(
    store: Store,
    runs: Sequence[Run],
    rounds: Sequence[tuple[int, float]],
    keep: int,
    budget: float,
    pilot: Callable[[list[Run], float], None],
) -> Halving:
    """Run the rounds on one seed of each candidate, through `pilot`, and record who was kept."""
    goal = options_of_run(runs[0]).goal
    alive, history, spent = list(runs), [], dict[str, float]()
    for entrants, share in rounds:
        alive = alive[:entrants]
        pilot(alive, share)
        stored = {run.id: store.run(run).record(pilot_name(share), Pilot) for run in alive}
        pilots = {key: record for key, record in stored.items() if record}
        alive = sorted((run for run in alive if run.id in pilots), key=lambda run: -goal.merit(pilots[run.id].value))
        history.append(Round(share=share, values={run.model.id: pilots[run.id].value for run in alive}))
        spent |= {run.model.id: pilots[run.id].share for run in alive}
    record = Halving(
        id=digest([sorted(run.id for run in runs), keep, budget]),
        keep=keep,
        budget=budget,
        rounds=history,
        kept=[run.model.id for run in alive[:keep]],
        kept_runs=[run.id for run in alive[:keep]],
        spent=spent,
    )
    store.folder(runs[0].task, "halving").save(record.id, record)
    return record
