"""Each baseline's scikit-learn estimator, and the hyperparameters that it is tuned over."""

from itertools import product
from typing import Any

from qbet_cli.models.estimators import Method

_FEW_EXAMPLES = 2000  # Above this, a fit is slow, and the grids are coarser.


def candidates(method: Method, examples: int) -> list[dict[str, Any]]:
    few = examples <= _FEW_EXAMPLES
    grids: dict[Method, dict[str, list[Any]]] = {
        "majority": {},
        "logistic_regression": {"alpha": [100, 10, 1, 0.1, 0.01, 0.001] if few else [1000, 10, 0.1]},
        # gamma is a multiple of one over the number of features.
        "svm": {
            "gamma": [0.03, 0.1, 0.3, 1, 3, 10] if few else [0.3, 1, 3],
            "C": [0.3, 3, 30, 300] if few else [1, 10],
        },
        "boosting": {"max_depth": [2, None], "min_samples_leaf": [20, 5] if few else [20]},
        "sklearn_mlp": {"alpha": [3, 0.3, 0.01] if few else [0.01, 0.0001]},
    }
    grid = grids[method]
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def estimator_for(method: Method, chosen: dict[str, Any], examples: int, features: int, seed: int) -> Any:
    if method == "majority":
        from sklearn.dummy import DummyClassifier

        return DummyClassifier()
    if method == "logistic_regression":
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(**chosen, max_iter=200)
    if method == "svm":
        from sklearn.svm import SVC

        return SVC(C=chosen["C"], gamma=chosen["gamma"] / features)
    if method == "boosting":
        from sklearn.ensemble import HistGradientBoostingClassifier

        return HistGradientBoostingClassifier(**chosen, early_stopping=False, random_state=0)
    from sklearn.neural_network import MLPClassifier

    if examples <= _FEW_EXAMPLES:
        return MLPClassifier((64,), **chosen, solver="lbfgs", max_iter=300, random_state=seed)
    passes = max(5, min(100, 1_000_000 // examples))
    return MLPClassifier((64,), **chosen, learning_rate_init=0.003, max_iter=passes, random_state=seed)
