"""How long training will take, from a few steps of it."""

import time
from collections.abc import Sequence

import torch

from qbet_cli.config.identity import Run
from qbet_cli.tasks.classification.fitting import Fitting
from qbet_cli.tasks.dataset import Dataset
from qbet_cli.tasks.learner import learner_class

_SECONDS, _MOST_STEPS = 0.03, 10  # of a measurement
_MEASURING = 1.1  # Validation and the final metrics add about a tenth.
_RECORDING = 0.03  # seconds for each run


def seconds_of(runs: Sequence[Run], data: Dataset, device: torch.device, part: int | None) -> float:
    """Of these runs as the members of one network, from start to end."""
    learner = learner_class(runs[0])(runs, data, device)
    if isinstance(learner, Fitting):
        return learner.estimated_seconds()
    learner.part = part
    learner.train_step(0).cpu()  # It may load or compile kernels.
    began, steps = time.perf_counter(), 0
    while steps == 0 or (steps < _MOST_STEPS and time.perf_counter() - began < _SECONDS):
        steps += 1
        learner.train_step(min(steps, learner.steps - 1)).cpu()
    return _MEASURING * (time.perf_counter() - began) / steps * learner.steps + _RECORDING * len(runs)
