"""Products of features as extra inputs, for simulators whose rotations each read one number."""

from dataclasses import replace
from functools import lru_cache

import torch
from torch import Tensor

from qbet_cli.quantum.circuit import Circuit, Gate, Product, feature

Pairs = tuple[tuple[int, int], ...]


def with_products(circuits: tuple[Circuit, ...], x: Tensor, axis: int) -> tuple[tuple[Circuit, ...], Tensor]:
    """The same circuits without products, and their inputs: the features along `axis`, then each x_i x_j.

    Circuits that have no products come back as they are.
    """
    if not any(circuit.products for circuit in circuits):
        return circuits, x
    widened, pairs = _widened(circuits)
    first, second = torch.tensor(pairs, device=x.device).unbind(1)
    return widened, torch.cat([x, x.index_select(axis, first) * x.index_select(axis, second)], axis)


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
