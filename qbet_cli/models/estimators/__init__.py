"""The classical baselines that scikit-learn fits. Each tunes itself on the folds that the networks are validated on."""

from typing import Literal, Self, get_args

from qbet_cli.config.model import Model
from qbet_cli.config.specs import InputSize, Values
from qbet_cli.models.problems import Features, Images

Method = Literal["majority", "logistic_regression", "svm", "boosting", "sklearn_mlp"]
MOST_SVM_EXAMPLES = 10_000  # Its time grows with the square of them, or faster.


class EstimatorModel(Model):
    method: Method

    solves = (Features, Images)
    reads = ()
    in_label = ("method",)
    takes_steps = False

    @classmethod
    def is_chosen_by(cls, entry: Values) -> bool:
        return "function" not in entry and entry["name"] in get_args(Method)

    @classmethod
    def from_values(cls, values: Values, size: InputSize) -> Self:
        return cls(architecture="estimators", method=values["architecture"]["name"])

    @property
    def name(self) -> str:
        return self.method

    @property
    def choice(self) -> str:
        return self.method

    @property
    def seeded(self) -> bool:
        return self.method == "sklearn_mlp"

    @property
    def is_constant(self) -> bool:
        return self.method == "majority"

    def caveat(self, examples: int) -> str | None:
        if self.method == "svm" and examples > MOST_SVM_EXAMPLES:
            return f"svm is fitted on a sample of {MOST_SVM_EXAMPLES:,} of the {examples:,} training examples."
        return None

    def columns(self) -> Values:
        return {"architecture": self.method, "ablate": None}


MODEL = EstimatorModel
