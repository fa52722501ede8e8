"""The ridge score: how well a linear model predicts the labels from what a few untrained networks compute."""

import numpy as np
import torch
from torch import Tensor

from qbet_cli.config.identity import Screening
from qbet_cli.config.specs import Values
from qbet_cli.kernels.stream import Stream
from qbet_cli.models.building import features_of, network_for
from qbet_cli.models.machine import free_memory
from qbet_cli.models.memory import check_fits
from qbet_cli.models.networks import Observing
from qbet_cli.models.weights import count_parameters, initialise
from qbet_cli.quantum.backends.native import Native
from qbet_cli.tasks import kind_of
from qbet_cli.tasks.dataset import Dataset

PENALTIES = [10.0**power for power in range(-2, 5)]
_CHUNK = 128  # examples that run at once
_FLAT = 1e-5  # A column that varies less than this, for its size, holds only float32's rounding.


def leave_one_out_r2(features: Tensor, labels: Tensor) -> float:
    """R² of ridge regression from standardised features to one-hot labels, at its best penalty λ.

    With X Xᵀ = U diag(s) Uᵀ, the fit is H y for H = 1 / n + U diag(s / (s + λ)) Uᵀ, where 1 / n is the
    intercept's part. Leaving row i out turns its residual e_i into e_i / (1 - H_ii).
    """
    x, y = features.double(), torch.nn.functional.one_hot(labels.unique(return_inverse=True)[1]).double()
    spread = x.std(0, correction=0)
    varying = spread > _FLAT * x.abs().amax(0)
    x, y = (x - x.mean(0))[:, varying] / spread[varying], y - y.mean(0)
    if x.shape[1] < len(x):
        sizes, directions = torch.linalg.eigh(x.T @ x)
        scaled = x @ directions  # U √s
    else:
        sizes, directions = torch.linalg.eigh(x @ x.T)
        scaled = directions * sizes.clamp_min(0).sqrt()
    errors, projected, squared = [], scaled.T @ y, scaled.square()
    for penalty in PENALTIES:
        shrunk = 1 / (sizes + penalty)
        residuals = y - scaled @ (shrunk[:, None] * projected)
        leverage = 1 / len(x) + squared @ shrunk
        errors.append((residuals / (1 - leverage[:, None])).square().sum().item())
    return 1 - min(errors) / y.square().sum().item()


@torch.no_grad()
def ridge_score(spec: Screening, kind: str, options: Values, data: Dataset, device: torch.device) -> float:
    """By exact simulation, whatever its backend."""
    learner = kind_of(kind).module("learner").Learner
    inputs, labels = (torch.from_numpy(each).to(device) for each in learner.labelled_sample(data))
    problem, draws = learner.problem(kind_of(kind).options(**options), data.facts), spec.model.ridge_draws
    network = network_for(spec.model, problem, Native()).to(device)
    check_fits("The ridge score of", spec.model, 8 * draws * count_parameters(network), free_memory(device))
    initialise(network, Stream(spec.seed, np.arange(draws)))
    if isinstance(network, Observing):
        network.observe([inputs] * draws)
    chunks = [features_of(spec.model, network, chunk.expand(draws, *chunk.shape)) for chunk in inputs.split(_CHUNK)]
    features = torch.cat(chunks, 1).movedim(0, -2).flatten(-2)  # All draws' columns side by side.
    if not features.isfinite().all():
        raise FloatingPointError("its outputs on the data are not finite")
    return round(leave_one_out_r2(features[labels >= 0], labels[labels >= 0]), 6)
