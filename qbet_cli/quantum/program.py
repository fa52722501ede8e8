"""Translation of circuits into the tables that the CPU kernel runs.

A CNOT only renames amplitudes, so it costs nothing at run time: `slot` follows where each basis
state's amplitude is stored. Pairs of amplitudes that are still zero are left out.
"""

from functools import lru_cache

import numpy as np

from qbet_cli.kernels.statevector import ANGLE, FIXED, IMAGINARY, INPUT, REAL, SQUARE, Program
from qbet_cli.quantum.circuit import ROTATIONS, Circuit, Gate, cnot_permutation, elementary, signs

_SOURCES = {"fixed": FIXED, "input": INPUT, "angle": ANGLE}


class _Builder:
    def __init__(self, qubits: int) -> None:
        self.qubits, self.index = qubits, np.arange(2**qubits)
        self.gates: list[tuple[int, int, int, int]] = []
        self.factors: list[float] = []
        self.pairs: list[np.ndarray] = []
        self.outputs: list[tuple[int, np.ndarray, np.ndarray]] = []

    def apply(
        self, gates: tuple[Gate, ...], first_angle: int, slot: np.ndarray, used: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        for gate in gates:
            if gate.name == "CNOT":
                source = cnot_permutation(self.qubits, *gate.wires)
                slot, used = slot[source], used[source]
                continue
            bit = 1 << (self.qubits - 1 - gate.wires[0])
            used = used | used[self.index ^ bit]
            low = self.index[used & (self.index & bit == 0)]
            pairs = np.zeros(len(self.index), np.int32)
            pairs[: 2 * len(low)] = np.stack([slot[low], slot[low | bit]], 1).ravel()
            place = gate.value.place + (first_angle if gate.value.source == "angle" else 0)
            self.gates.append((ROTATIONS.index(gate.name), _SOURCES[gate.value.source], place, len(low)))
            self.factors.append(gate.value.factor)
            self.pairs.append(pairs)
        return slot, used

    def measure(self, circuit: Circuit, slot: np.ndarray) -> None:
        if not circuit.paulis:
            front = np.moveaxis(slot.reshape([2] * self.qubits), circuit.measured, range(len(circuit.measured)))
            for slots in front.reshape(circuit.outputs, -1):
                self.outputs.append((SQUARE, np.stack([slots, slots], 1), np.ones(len(slots))))
        for string in circuit.paulis:
            # P|i⟩ = phase[i] |i ^ flips⟩, so ⟨P⟩ pairs each amplitude with its flipped partner.
            flips, phases = (int("".join("01"[letter in some] for letter in string), 2) for some in ("XY", "ZY"))
            phase = 1j ** string.count("Y") * signs(len(self.index), phases)
            low = self.index[self.index <= self.index ^ flips]
            kind = SQUARE if not flips else IMAGINARY if string.count("Y") % 2 else REAL
            weights = {SQUARE: phase.real, REAL: 2 * phase.real, IMAGINARY: -2 * phase.imag}[kind]
            self.outputs.append((kind, np.stack([slot[low ^ flips], slot[low]], 1), weights[low]))


@lru_cache(maxsize=128)
def program_of(circuits: tuple[Circuit, ...]) -> Program:
    """One program for circuits that share an encoding."""
    assert not any(circuit.products for circuit in circuits), "The kernel cannot multiply: call with_products first."
    first = circuits[0]
    build = _Builder(first.qubits)
    used = build.index < (first.inputs if first.amplitude else 1)
    encoded = build.apply(elementary(first.encoding), 0, 2 * build.index, used)
    gate_ends, output_ends, angles = [len(build.gates)], [0], 0
    for circuit in circuits:
        slot, _ = build.apply(circuit.effective_ansatz, angles, *encoded)
        build.measure(circuit, slot)
        gate_ends.append(len(build.gates))
        output_ends.append(len(build.outputs))
        angles += circuit.angles
    kinds, terms, weights = zip(*build.outputs, strict=True)
    return Program(
        size=len(build.index),
        amplitude=first.amplitude,
        gates=np.array(build.gates, np.int64).reshape(-1, 4),
        factors=np.array(build.factors, np.float32),
        pairs=np.array(build.pairs, np.int32).reshape(-1, len(build.index)),
        gate_ends=np.array(gate_ends, np.int64),
        output_ends=np.array(output_ends, np.int64),
        kinds=np.array(kinds, np.int64),
        term_ends=np.cumsum([0, *map(len, weights)], dtype=np.int64),
        terms=np.concatenate(terms).astype(np.int32),
        weights=np.concatenate(weights).astype(np.float32),
    )
