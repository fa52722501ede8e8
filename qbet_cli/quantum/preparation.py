"""Amplitude encoding as a fixed template of RY and CNOT gates, for devices and for OpenQASM.

Wire k gets a rotation that depends on the wires before it. Each is laid out along a Gray code
(Möttönen et al., 2005), which takes 2^q - 1 angles and 2^q - 2 CNOTs in all.
"""

from dataclasses import replace

import numpy as np
import torch

from qbet_cli.quantum.circuit import Circuit, Gate, cnot, feature, ry
from qbet_cli.quantum.plain import normalised


def _gray(i: int) -> int:
    return i ^ i >> 1


def with_template(circuit: Circuit) -> Circuit:
    """The same circuit from |0…0⟩. With amplitude encoding, its inputs become `preparation_angles`."""
    if not circuit.amplitude:
        return circuit
    gates: list[Gate] = []
    for wire in range(circuit.qubits):
        for i in range(2**wire):
            gates.append(ry(wire, feature(2**wire - 1 + i)))
            if wire:
                gates.append(cnot(wire - (_gray(i) ^ _gray((i + 1) % 2**wire)).bit_length(), wire))
    return replace(circuit, amplitude=False, inputs=2**circuit.qubits - 1, encoding=tuple(gates))


def preparation_angles(x: np.ndarray, qubits: int) -> np.ndarray:
    """The template's 2^q - 1 angles for each real vector along the last axis."""
    unit = normalised(torch.as_tensor(x, dtype=torch.float64))
    level, angles = torch.nn.functional.pad(unit, (0, 2**qubits - unit.shape[-1])).numpy(), []
    for wire in reversed(range(qubits)):
        zero, one = level[..., 0::2], level[..., 1::2]
        index = np.arange(2**wire)
        signs = 1.0 - 2.0 * (np.bitwise_count(index[:, None] & (index ^ index >> 1)) & 1)
        angles.append(2 * np.arctan2(one, zero) @ signs / 2**wire)
        level = np.hypot(zero, one)
    return np.concatenate(angles[::-1], -1)
