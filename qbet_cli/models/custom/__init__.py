"""A whole model of the user's own: `f(input_shape, outputs, **options)` returns any torch.nn.Module."""

from typing import Self

from qbet_cli.config.groups import part_of
from qbet_cli.config.model import Model
from qbet_cli.config.specs import InputSize, Part, Probe, Values
from qbet_cli.errors import QbetError
from qbet_cli.models.problems import Features, Images


class OwnModel(Model):
    module: Part

    solves = (Features, Images)
    reads = ()
    in_label = ("module",)

    @classmethod
    def is_chosen_by(cls, entry: Values) -> bool:
        return "function" in entry

    @classmethod
    def from_values(cls, values: Values, size: InputSize) -> Self:
        module = part_of("architecture", values["architecture"])
        if not module.is_own:
            raise QbetError(f"architecture={module.name} names a function, so it needs `file:` too.")
        return cls(architecture="custom", module=module)

    @property
    def name(self) -> str:
        return self.module.name

    @property
    def choice(self) -> str:
        return self.module.name

    def fitted_probe(self, probe: Probe, size: InputSize) -> Probe:
        """A model of images gets the bits as the bands of an image."""
        return super().fitted_probe(probe, size).but(shape=size.shape if len(size.shape) > 1 else None)

    def group_of(self, field: str) -> str:
        return "architecture"

    def columns(self) -> Values:
        return super().columns() | {"architecture": self.module.name}


MODEL = OwnModel
