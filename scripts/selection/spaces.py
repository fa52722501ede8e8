"""What each study trains."""

from typing import Any, NamedTuple


class Space(NamedTuple):
    settings: dict[str, Any]  # as `Study` takes them
    seeds: int
    factors: tuple[float, ...]  # of the task's learning rate
    judged: str  # the metric of regret. None of these reads a test set.
    lower_is_better: bool = False  # of the metric that choices are made on
    together: bool = False  # train the seeds as the members of one network


_TABLE = Space({"task": "table"}, 6, (1 / 3, 1, 3), "val_accuracy")

# The rule was fixed on these,
FIRST = {
    "linear_6": _TABLE,
    "manifold_6": _TABLE,
    "curves_4": _TABLE,
    "parity_10_planes3": _TABLE,
    "digits": Space({"task": "digits"}, 2, (1 / 3, 1, 3), "val_accuracy", together=True),
    "cifar10": Space(
        {"task": "cifar10", "reps": [1, 3], "init": ["normal", "xavier"], "epochs": 3}, 2, (1,), "val_accuracy"
    ),
}
# and is reported on these.
SECOND = {
    "linear_10": _TABLE,
    "manifold_10": _TABLE,
    "curves_10_degree10": _TABLE,
    "mnist35_pca10": _TABLE,
    "qm9_smiles": Space(
        {
            "task": "qm9_smiles",
            "qsam": ["canonical", "v1", "v3"],
            "reps": [1, 3],
            "init": "xavier",
            "epochs": 1,
            "samples": 10_000,
        },
        2,
        (1,),
        "f1",
        lower_is_better=True,
    ),
    "qm9_graph": Space({"task": "qm9_graph", "init": "xavier", "epochs": 1, "epoch_steps": 200}, 2, (1,), "val_f1"),
}
SPACES = FIRST | SECOND
