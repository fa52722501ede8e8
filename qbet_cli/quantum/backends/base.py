"""What a model asks of a backend."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from torch import Tensor

from qbet_cli.kernels.stream import Stream
from qbet_cli.kernels.tiles import Tokens
from qbet_cli.quantum.circuit import Circuit
from qbet_cli.quantum.evolution import Rows


class Runner(ABC):
    tiled = False  # whether a model should fold its batch into kernel lanes, padding included
    exact = True  # whether equal inputs give equal outputs

    def run(self, circuits: tuple[Circuit, ...], x: Tokens, angles: Sequence[Tensor]) -> Sequence[Tokens]:
        """Each circuit's outputs for each token. The circuits share one encoding."""
        outputs = self.run_rows(circuits, x.flatten(1, -2), angles)
        return [out.unflatten(1, x.shape[1:-1]) for out in outputs]

    @abstractmethod
    def run_rows(self, circuits: tuple[Circuit, ...], x: Rows, angles: Sequence[Tensor]) -> Sequence[Rows]: ...

    def reseed(self, stream: Stream) -> None:  # noqa: B027
        """Take the shots of each member from its own stream from here on."""
