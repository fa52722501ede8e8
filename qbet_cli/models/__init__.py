"""The networks, each written once for probe and training. The exports describe an init."""

from qbet_cli.models.inits import Angles
from qbet_cli.models.weights import Normal, Quantile, Uniform

__all__ = ["Angles", "Normal", "Quantile", "Uniform"]
