"""One description of a circuit, and the backends that run it. The exports build gates."""

from qbet_cli.quantum.circuit import Gate, angle, cnot, cz, feature, h, product, rx, ry, rz, zz

__all__ = ["Gate", "angle", "cnot", "cz", "feature", "h", "product", "rx", "ry", "rz", "zz"]
