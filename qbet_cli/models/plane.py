"""What the architectures for points in the plane share."""

from qbet_cli.config.model import Model
from qbet_cli.config.specs import InputSize, Probe
from qbet_cli.errors import InvalidCombination
from qbet_cli.models.problems import Plane


class PlaneModel(Model):
    solves = (Plane,)

    def fitted_probe(self, probe: Probe, size: InputSize) -> Probe:
        if probe.n_bits != 2:
            raise InvalidCombination(f"architecture={self.architecture} has two inputs. Use n_bits=2.")
        return super().fitted_probe(probe, size)
