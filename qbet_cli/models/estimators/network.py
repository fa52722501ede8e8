"""A scikit-learn estimator as a network. It is stored through skops, which runs no code from the file."""

import math
import warnings
from functools import cache
from typing import Any

import numpy as np
import torch
from threadpoolctl import ThreadpoolController
from torch import Tensor

from qbet_cli.errors import DamagedError
from qbet_cli.models.building import Builder
from qbet_cli.models.estimators import MOST_SVM_EXAMPLES, EstimatorModel, methods
from qbet_cli.models.layers import Standardise
from qbet_cli.models.networks import FittedNetwork
from qbet_cli.models.problems import Classification
from qbet_cli.quantum.backends.base import Runner
from qbet_cli.store.files import Arrays

_NEVER = math.log(1e-12)  # the logit of a class that it rules out
# Beside what skops trusts by itself.
_TRUSTED = [
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
]


@cache
def _thread_pools(method: str) -> ThreadpoolController:
    """Of the libraries that are loaded once this method's estimator is. Finding them takes longer than a small fit."""
    return ThreadpoolController()


class Estimator(FittedNetwork):
    def __init__(self, model: EstimatorModel, problem: Classification, runner: Runner) -> None:
        super().__init__()
        self.method, self.classes = model.method, problem.classes
        self.standardise = Standardise(problem)
        self.estimator: Any = None
        self.sharpness = 1.0  # turns an SVM's margins into logits

    def _vectors(self, x: Tensor) -> np.ndarray:
        return self.standardise(x[None].cpu())[0].flatten(1).numpy()

    def candidates(self, examples: int) -> list[dict[str, Any]]:
        return methods.candidates(self.method, examples)

    def fit(self, x: Tensor, labels: np.ndarray, weights: np.ndarray | None, seed: int, chosen: dict[str, Any]) -> None:
        from sklearn.exceptions import ConvergenceWarning

        if self.method == "svm" and len(labels) > MOST_SVM_EXAMPLES:
            rows = np.random.RandomState(0).permutation(len(labels))[:MOST_SVM_EXAMPLES]
            x, labels, weights = x[rows], labels[rows], None if weights is None else weights[rows]
        vectors = self._vectors(x)
        examples, features = vectors.shape
        self.estimator, self.sharpness = methods.estimator_for(self.method, chosen, examples, features, seed), 1.0
        # One thread, since other runs have the other cores.
        with warnings.catch_warnings(), _thread_pools(self.method).limit(limits=1):
            warnings.simplefilter("ignore", ConvergenceWarning)  # Its budget is fixed, and validation judges the fit.
            self.estimator.fit(vectors, labels, sample_weight=weights)

    def effort(self, examples: int) -> float:
        return min(examples, MOST_SVM_EXAMPLES) ** 2 if self.method == "svm" else examples

    def calibrated(self, logits: Tensor, labels: Tensor) -> Tensor:
        """An SVM gives only margins. One factor scales them to the least cross-entropy, and changes no prediction."""
        if self.method == "svm":
            factors = torch.logspace(-1, 1.5, 26).tolist()
            self.sharpness = min(
                factors, key=lambda each: torch.nn.functional.cross_entropy(each * logits, labels).item()
            )
        return self.sharpness * logits

    def forward(self, x: Tensor) -> Tensor:
        vectors = self._vectors(x[0])
        if self.method == "svm":
            margins = self.sharpness * self.estimator.decision_function(vectors)
            known = np.column_stack([-margins / 2, margins / 2]) if margins.ndim == 1 else margins
        else:
            known = np.log(np.maximum(self.estimator.predict_proba(vectors), math.exp(_NEVER)))
        logits = np.repeat(known.min(1, keepdims=True) + _NEVER, self.classes, 1)
        logits[:, self.estimator.classes_] = known
        return torch.from_numpy(logits).float()[None].to(x.device)

    def arrays(self) -> Arrays:
        import skops.io

        return {
            "skops": np.frombuffer(skops.io.dumps(self.estimator), np.uint8),
            "sharpness": np.array([self.sharpness]),
        }

    def load(self, arrays: Arrays) -> None:
        import skops.io

        try:
            self.estimator = skops.io.loads(arrays["skops"].tobytes(), trusted=_TRUSTED)
        except skops.io.exceptions.UntrustedTypesFoundException as error:
            raise DamagedError(f"A stored {self.method} holds what none should, and is not loaded. {error}") from error
        self.sharpness = float(arrays["sharpness"][0])


BUILDER = Builder(Estimator, probe=None)
