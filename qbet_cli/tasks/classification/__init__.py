"""What the kinds of task that classify share: options, metrics, the learner, and figures."""

from typing import Literal

from qbet_cli.store.rows import Goal
from qbet_cli.tasks import TaskOptions

_TITLES = {"accuracy": "accuracy (%)", "balanced_accuracy": "balanced accuracy (%)", "roc_auc": "ROC-AUC (%)"}


class ClassificationOptions(TaskOptions):
    metric: Literal["accuracy", "balanced_accuracy", "roc_auc"] = "accuracy"  # what choices are made on
    class_weight: Literal["balanced"] | None = None

    usage = "qbet predict data=NEW out=labels.csv"
    measuring = ("metric",)
    unhashed_at_default = ("metric", "class_weight")

    @property
    def metrics(self) -> dict[str, str]:
        titles = {"train_accuracy": "Train accuracy (%)", f"val_{self.metric}": f"Validation {_TITLES[self.metric]}"}
        return titles | {f"test_{name}": f"Test {title}" for name, title in _TITLES.items()}

    @property
    def goal(self) -> Goal:
        return Goal(f"val_{self.metric}", tie_break="val_loss")

    @property
    def headline(self) -> str:
        return f"test_{self.metric}"

    @property
    def compared(self) -> str:
        """ROC-AUC is no mean over examples, so it has no such interval. Balanced accuracy is nearest to it."""
        return "test_accuracy" if self.metric == "accuracy" else "test_balanced_accuracy"
