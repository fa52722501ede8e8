"""Products of features as extra inputs, for simulators whose rotations each read one number."""

from dataclasses import replace
from functools import lru_cache

import torch
from torch import Tensor

from qbet_cli.quantum.circuit import Circuit, Gate, Product, feature

Pairs = tuple[tuple[int, int], ...]


def with_products(circuits: tuple[Circuit, ...], x: Tensor) -> tuple[tuple[Circuit, ...], Tensor]:
    """The same circuits without products, and their inputs: the features along the last axis, then each x_i x_j.

    Circuits that have no products come back as they are.
    """
    if not any(circuit.products for circuit in circuits):
        return circuits, x
    widened, pairs = _widened(circuits)
    first, second = _places(pairs, x.device)
    return widened, torch.cat([x, _features(x, first) * _features(x, second)], -1)


def _features(x: Tensor, places: Tensor) -> Tensor:
    """x[..., places]. Each device gets the form whose gradient it sums in a fixed order."""
    return x.index_select(-1, places) if x.is_cpu else x[..., places]


@lru_cache(maxsize=128)
@torch.inference_mode(False)  # Screening may fill the cache, and training then reads it.
def _places(pairs: Pairs, device: torch.device) -> tuple[Tensor, ...]:
    return torch.tensor(pairs, device=device).unbind(1)


@lru_cache(maxsize=128)
def _widened(circuits: tuple[Circuit, ...]) -> tuple[tuple[Circuit, ...], Pairs]:
    pairs = tuple(sorted({pair for circuit in circuits for pair in circuit.products}))
    width = circuits[0].inputs
    places = {pair: width + index for index, pair in enumerate(pairs)}

    def reading_one(gate: Gate) -> Gate:
        value = gate.value
        if not isinstance(value, Product):
            return gate
        return gate._replace(value=feature(places[value.place, value.other], value.factor))

    widened = []
    for circuit in circuits:
        encoding = tuple(map(reading_one, circuit.encoding))
        ansatz = tuple(map(reading_one, circuit.ansatz))
        widened.append(replace(circuit, inputs=width + len(pairs), encoding=encoding, ansatz=ansatz))
    return tuple(widened), pairs
