"""The native simulator in plain PyTorch, for any device and precision.

Up to 8 qubits, all of a circuit's measurement bases are one fixed matrix. With more inputs than amplitudes, the
unitary of an ansatz that does not read the input is then built once, and takes that matrix in.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from qbet_cli.quantum.circuit import Circuit, Gate, Setting
from qbet_cli.quantum.evolution import Rows, States, evolve
from qbet_cli.quantum.products import with_products

_MATRIX_QUBITS = 8  # the most for which a matrix over all amplitudes pays


@lru_cache(maxsize=128)
def _stretches(gates: tuple[Gate, ...]) -> list[tuple[str, tuple[Gate, ...]]]:
    """The gates, cut wherever the source of their values changes between "input" and "angle"."""
    stretches: list[tuple[str, list[Gate]]] = [("angle", [])]
    for gate in gates:
        if gate.value.source not in ("fixed", stretches[-1][0]):
            stretches.append((gate.value.source, []))
        stretches[-1][1].append(gate)
    return [(source, tuple(stretch)) for source, stretch in stretches]


def normalised(x: Tensor) -> Tensor:
    """x / ‖x‖ along the last axis. A zero vector gives the first basis state, with zero gradient."""
    square = x.square().sum(-1, keepdim=True)
    empty = square < 1e-36
    first = torch.arange(x.shape[-1], device=x.device) == 0
    return torch.where(empty, first.to(x.dtype), x * square.masked_fill(empty, 1).rsqrt())


def _complex(x: Tensor) -> States:
    return x.to(x.dtype.to_complex())


def _parts(x: Tensor) -> Tensor:
    """Each number's real and imaginary part, side by side on the last axis."""
    return torch.view_as_real(x).flatten(-2)


def _encode(circuit: Circuit, x: Rows) -> Tensor:
    """The states stay real if no gate acts on them."""
    states = normalised(x) if circuit.amplitude else torch.ones_like(x[..., :1])
    if missing := 2**circuit.qubits - states.shape[-1]:
        states = torch.nn.functional.pad(states, (0, missing))
    return evolve(_complex(states), circuit.encoding, x) if circuit.encoding else states


def _turned(circuit: Circuit, setting: Setting, states: States) -> States:
    """Into the setting's basis."""
    no_angles = states.real.new_zeros(len(states), 1, 0)
    return evolve(states, setting.circuit.ansatz[len(circuit.ansatz) :], no_angles)


@lru_cache(maxsize=128)
@torch.inference_mode(False)  # Screening may fill the cache, and training then reads it.
def _weights(circuit: Circuit, device: torch.device, dtype: torch.dtype) -> tuple[list[Tensor | None], Tensor]:
    """Of each setting; and the order that puts their outputs in place."""
    weights = [
        s.weights if s.weights is None else torch.as_tensor(s.weights, dtype=dtype, device=device)
        for s in circuit.settings
    ]
    return weights, torch.as_tensor(np.argsort([o for s in circuit.settings for o in s.outputs]), device=device)


def _outputs(circuit: Circuit, chances: Iterable[Rows], like: Tensor) -> Rows:
    """From the probabilities of all basis states, in each setting."""
    weights, order = _weights(circuit, like.device, like.dtype)
    outputs = []
    for setting, own, matrix in zip(circuit.settings, chances, weights, strict=True):
        own = own.unflatten(-1, [2] * circuit.qubits)
        if others := [2 + w for w in range(circuit.qubits) if w not in setting.circuit.measured]:
            own = own.sum(others)
        outputs.append(own.flatten(2) if matrix is None else own.flatten(2) @ matrix)
    return torch.cat(outputs, -1).index_select(-1, order)


class _Readout(NamedTuple):
    """outputs = parts(states @ bases)² @ weights"""

    bases: Tensor | None  # (amplitudes, settings × amplitudes); None for the identity
    weights: Tensor


@lru_cache(maxsize=128)
@torch.inference_mode(False)
def _readout(circuit: Circuit, device: torch.device, dtype: torch.dtype) -> _Readout:
    """Turning states and weighing probabilities are both linear, so each is tried out on an identity."""
    size, settings = 2**circuit.qubits, circuit.settings
    basis = torch.eye(size, dtype=torch.complex128)
    bases = torch.cat([_turned(circuit, setting, basis[None])[0] for setting in settings], 1)
    chances = torch.eye(len(settings) * size, dtype=torch.float64)[None]
    weights = _outputs(circuit, chances.split(size, -1), chances)[0].repeat_interleave(2, 0)
    return _Readout(None if bases.equal(basis) else bases.to(device, dtype.to_complex()), weights.to(device, dtype))


def _run(circuit: Circuit, encoded: Tensor, x: Rows, angles: Rows) -> Rows:
    members, rows, size = encoded.shape
    stretches, small = _stretches(circuit.effective_ansatz), circuit.qubits <= _MATRIX_QUBITS
    builds_unitary = small and len(stretches) == 1 and rows > size
    states = _complex(torch.eye(size, dtype=x.dtype, device=x.device) if builds_unitary else encoded)
    states = states.expand(members, -1, -1)
    for source, gates in stretches:
        states = evolve(states, gates, x if source == "input" else angles)
    if not small:
        turned = (_turned(circuit, setting, states) for setting in circuit.settings)
        return _outputs(circuit, (each.real.square() + each.imag.square() for each in turned), x)
    readout = _readout(circuit, x.device, x.dtype)
    if readout.bases is not None:
        states = states @ readout.bases
    if not builds_unitary:
        parts = _parts(states)
    elif encoded.is_complex():
        parts = _parts(encoded @ states)
    else:
        parts = encoded @ _parts(states)
    return parts.square() @ readout.weights


def floats_per_row(circuit: Circuit) -> int:
    """About how many numbers `simulate` holds at once for each input, without gradients."""
    bases = len(circuit.settings) if circuit.qubits <= _MATRIX_QUBITS else 1
    return (4 + 4 * bases) * 2**circuit.qubits


def simulate(circuits: Sequence[Circuit], x: Rows, angles: Sequence[Tensor]) -> list[Rows]:
    circuits, x = with_products(tuple(circuits), x)
    encoded = _encode(circuits[0], x)
    return [_run(circuit, encoded, x, own[:, None]) for circuit, own in zip(circuits, angles, strict=True)]
