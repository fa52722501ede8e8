"""Logistic regression on points in the plane, trained by gradient descent."""

from qbet_cli.config.specs import Positive
from qbet_cli.models.plane import PlaneModel


class LogisticModel(PlaneModel):
    init_std: Positive

    reads = ("init_std",)


MODEL = LogisticModel
