"""An ansatz, an encoding, an init and an attention module of one's own."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from qbet_cli.models import Angles, Quantile
from qbet_cli.quantum import Gate, angle, cz, feature, h, ry, rz


def ladder(qubits: int, reps: int) -> Iterator[Gate]:
    """RY on each wire, with CZ between neighbours from one layer to the next."""
    for layer in range(reps + 1):
        if layer:
            yield from (cz(wire, wire + 1) for wire in range(qubits - 1))
        yield from (ry(wire, angle(layer * qubits + wire)) for wire in range(qubits))


def phases(width: int, qubits: int, scale: float) -> Iterator[Gate]:
    """The features take the wires in turn, each as H and then RZ."""
    for i in range(width):
        yield from (h(i % qubits), rz(i % qubits, feature(i, scale)))


def right_angles(angles: Angles) -> Quantile:
    """Each angle is 0, π/2, π or 3π/2."""
    return Quantile(lambda uniform: np.floor(4 * uniform) * math.pi / 2)


class Additive(nn.Module):
    """Each score is a small network of the query and the key."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.query, self.key = nn.Linear(width, hidden), nn.Linear(width, hidden)
        self.score, self.value = nn.Linear(hidden, 1), nn.Linear(width, width)

    def forward(self, queries: Tensor, context: Tensor, mask: Tensor | None) -> Tensor:
        scores = self.score(torch.tanh(self.query(queries)[:, :, None] + self.key(context)[:, None]))[..., 0]
        if mask is not None:
            scores = scores.masked_fill(~mask, -torch.inf)
        return scores.softmax(-1) @ self.value(context)
