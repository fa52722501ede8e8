"""A folder for each architecture, and the layers that they share. The exports describe an init."""

from qbet_cli.lazy import exports

__all__ = ["Angles", "Normal", "Quantile", "Uniform"]

__getattr__ = exports(__name__, Angles="inits", Normal="weights", Quantile="weights", Uniform="weights")
