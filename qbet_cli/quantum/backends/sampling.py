"""Backends that measure: outputs from outcome frequencies, and gradients by parameter shift."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from qbet_cli.errors import QbetError
from qbet_cli.kernels.stream import Stream
from qbet_cli.quantum.backends.base import Runner
from qbet_cli.quantum.circuit import Circuit, angle
from qbet_cli.quantum.evolution import Rows


class Sampler(Runner):
    def __init__(self, shots: int | None) -> None:
        self.shots, self.exact = shots, shots is None
        self.reseed(Stream(0))

    def reseed(self, stream: Stream) -> None:
        self.generators = stream.generators("shots")

    def generator(self, member: int, members: int) -> np.random.Generator:
        """Shifted copies of a member follow one another, and share its generator."""
        return self.generators[member * len(self.generators) // members]

    @abstractmethod
    def frequencies(self, circuits: tuple[Circuit, ...], x: Rows, angles: Sequence[Tensor]) -> list[np.ndarray]:
        """For circuits that give probabilities, each outcome's share: (members, rows, outcomes)."""

    def estimate(self, circuits: tuple[Circuit, ...], x: Rows, angles: Sequence[Tensor]) -> list[Rows]:
        work = [(i, setting) for i, circuit in enumerate(circuits) for setting in circuit.settings]
        shares = self.frequencies(tuple(s.circuit for _, s in work), x, [angles[i] for i, _ in work])
        outputs = [np.empty((*x.shape[:2], circuit.outputs)) for circuit in circuits]
        for (i, setting), share in zip(work, shares, strict=True):
            outputs[i][..., setting.outputs] = share if setting.weights is None else share @ setting.weights
        return [torch.from_numpy(out).to(x) for out in outputs]

    def run_rows(self, circuits: tuple[Circuit, ...], x: Rows, angles: Sequence[Tensor]) -> Sequence[Rows]:
        if not (torch.is_grad_enabled() and any(each.requires_grad for each in (x, *angles))):
            return self.estimate(circuits, x.detach(), [own.detach() for own in angles])
        untied = [_untied(circuit, own) for circuit, own in zip(circuits, angles, strict=True)]
        return [_Shifted.apply(self, circuit, x, own) for circuit, own in untied]


def _untied(circuit: Circuit, angles: Tensor) -> tuple[Circuit, Tensor]:
    """The same circuit with an angle φ_g = c_g θ_i of its own for each rotation g, and those angles.

    The shift rule holds for each φ_g, and PyTorch's chain rule gives df/dθ_i = Σ_g c_g df/dφ_g.
    """
    gates = list(circuit.ansatz)
    trainable = [position for position, gate in enumerate(gates) if gate.value.source == "angle"]
    places = [gates[position].value.place for position in trainable]
    factors = [gates[position].value.factor for position in trainable]
    if len(set(places)) == len(places) and all(factor == 1 for factor in factors):
        return circuit, angles
    for index, position in enumerate(trainable):
        gates[position] = gates[position]._replace(value=angle(index))
    return replace(circuit, ansatz=tuple(gates)), angles[:, places] * angles.new_tensor(factors)


class _Shifted(torch.autograd.Function):
    """df/dθ = (f(θ + π/2) - f(θ - π/2)) / 2, for an angle that one rotation uses, with factor 1."""

    @staticmethod
    def forward(ctx: Any, sampler: Sampler, circuit: Circuit, x: Rows, angles: Tensor) -> Rows:
        ctx.work = sampler, circuit, x.detach(), angles.detach()
        return sampler.estimate((circuit,), x.detach(), [angles.detach()])[0]

    @staticmethod
    def backward(ctx: Any, grad: Rows) -> tuple[Tensor | None, ...]:
        if ctx.needs_input_grad[2]:
            raise QbetError("Measured circuits give no gradient for their inputs. Use backend=native without shots.")
        sampler, circuit, x, angles = ctx.work
        members, count = angles.shape
        if count == 0:
            return None, None, None, torch.zeros_like(angles)
        step = torch.eye(count, device=angles.device) * (math.pi / 2)
        shifted = (angles[:, None] + torch.cat([step, -step])).flatten(0, 1)
        (values,) = sampler.estimate((circuit,), x.repeat_interleave(2 * count, 0), [shifted])
        up, down = values.unflatten(0, (members, 2, count)).unbind(1)
        return None, None, None, ((up - down) * grad[:, None]).sum((2, 3)) / 2
