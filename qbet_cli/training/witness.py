"""What the present code gives for a stored run: its first steps, and its weights' outputs, on made-up data."""

from contextlib import suppress

import numpy as np
import torch

from qbet_cli.config.identity import Run
from qbet_cli.config.specs import Backend
from qbet_cli.errors import QbetError
from qbet_cli.models import format_1
from qbet_cli.store.files import Arrays
from qbet_cli.store.records import Facts, RunResult
from qbet_cli.store.results import Store
from qbet_cli.tasks.dataset import Dataset, without_downloads
from qbet_cli.tasks.learner import BaseLearner, learner_class
from qbet_cli.tasks.loading import data_of
from qbet_cli.training.trained import restored

_STEPS, _EXAMPLES, _KEPT = 4, 4, 48


def _learner(run: Run, data: Dataset) -> BaseLearner:
    return learner_class(run)([run.but(backend=Backend())], data, torch.device("cpu"))


def steps_run(run: Run) -> Run:
    """The short run whose losses stand for this one's. Its rate is high, so that a change in the updates shows."""
    recipe = run.recipe.but(epochs=_STEPS, lr=0.02, warmup=2, batch_size=16)
    return run.but(seed=0, recipe=recipe, backend=Backend(), revision=None)


def first_steps(run: Run, facts: Facts) -> list[float]:
    learner = _learner(steps_run(run), learner_class(run).made_up(facts))
    return [learner.train_step(number).item() for number in range(_STEPS if run.model.takes_steps else 1)]


@torch.no_grad()
def outputs(result: RunResult, weights: Arrays, train_mode: bool = False) -> list[float]:
    learner = _learner(result.spec, learner_class(result.spec).made_up(result.facts))
    learner.use(restored(result, weights).train(train_mode))
    found = learner.assess(_EXAMPLES).outputs.ravel()
    return found[np.linspace(0, len(found) - 1, min(_KEPT, len(found))).astype(int)].tolist()


def add_outputs(store: Store, result: RunResult, weights: Arrays) -> None:
    """Complete the witness that a run was given when it began."""
    check = store.check(result.spec)
    if check:
        witness = check.witness | {"outputs": outputs(result, weights)}
        store.mark(result.spec, check.model_copy(update={"witness": witness}))


@torch.no_grad()
def validation_agrees(result: RunResult, weights: Arrays, paths: list[str | None]) -> bool | None:
    """For a run without a witness. None where that cannot be told: with shots, or without its data."""
    data = None
    for path in paths:
        with without_downloads(), suppress(QbetError):
            data = data or data_of(result.spec, path)
    if data is None or result.spec.backend.shots:
        return None
    learner = _learner(result.spec, data)
    if (
        learner.members_per_run > 1 or not result.spec.model.takes_steps
    ):  # The members that it was validated with are not stored.
        return None
    learner.use(restored(result, weights))
    for name, (value,) in learner.validate().items():
        tolerance = 1e-5 + 2e-5 * abs(value) if name.endswith(("loss", "mse")) else 1.0  # or else it is in percent
        if not abs(value - result.metrics.get(name, value)) <= tolerance:
            return False
    return True


def trains_as_in_format_1(result: RunResult, weights: Arrays) -> bool:
    """Whether its users' modules, if any, have nothing that train mode or a draw for each seed would change."""
    if format_1.lacked_draws(restored(result, weights)):
        return False
    if not result.spec.model.has_own_code:
        return True
    return np.allclose(outputs(result, weights), outputs(result, weights, train_mode=True), atol=1e-5)
