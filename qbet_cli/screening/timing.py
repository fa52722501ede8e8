"""How long screening will take, from a little of it."""

import time

import torch

from qbet_cli.config.identity import Screening
from qbet_cli.models.weights import SharedDraws
from qbet_cli.screening.ridge import ridge_score
from qbet_cli.screening.ridge_job import RidgeJob
from qbet_cli.screening.trials import Prober
from qbet_cli.tasks.loading import load_data

_MOST_TRIALS = 1024


def seconds_a_trial(spec: Screening, device: torch.device, alone: bool) -> float:
    """In a sweep it shares its draws with other designs, unless it is `alone`."""
    prober = Prober(spec, device)
    trials = range(min(prober.chunk, _MOST_TRIALS))
    shared: SharedDraws = {}
    prober.tables(trials, shared)  # It may load or compile kernels.
    began = time.perf_counter()
    prober.tables(trials, None if alone else shared)
    return (time.perf_counter() - began) / len(trials)


def seconds_for_ridge(job: RidgeJob, device: torch.device, spec: Screening) -> float:
    data = load_data(job.kind, job.options, job.data_path)
    began = time.perf_counter()
    ridge_score(spec, job.kind, job.options, data, device)
    return time.perf_counter() - began
