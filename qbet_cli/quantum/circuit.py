"""The description of a circuit that every backend runs. Wire 0 is the most significant bit."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from qbet_cli.errors import QbetError

ROTATIONS = ("RX", "RY", "RZ")


class Value(NamedTuple):
    """A rotation angle: `factor` times an input feature or a trainable angle, or `factor` itself."""

    source: Literal["fixed", "input", "angle"]
    place: int
    factor: float


class Product(NamedTuple):
    """A rotation angle: `factor` times the input features at `place` and at `other`."""

    source: Literal["product"]
    place: int
    factor: float
    other: int


class Gate(NamedTuple):
    name: Literal["RX", "RY", "RZ", "H", "CNOT", "CZ"]
    wires: tuple[int, ...]
    value: Value | Product = Value("fixed", 0, 0.0)

    @property
    def reads_input(self) -> bool:
        return self.value.source in ("input", "product")


def feature(index: int, factor: float = 1.0) -> Value:
    """The input's `index`-th number, times `factor`. For encodings."""
    return Value("input", index, float(factor))


def product(first: int, second: int, factor: float = 1.0) -> Product:
    """The product of two of the input's numbers, times `factor`. For encodings."""
    return Product("product", first, float(factor), second)


def angle(index: int, factor: float = 1.0) -> Value:
    """The `index`-th trainable angle, times `factor`. For ansätze. Any number of gates may share an angle."""
    return Value("angle", index, float(factor))


def _value(value: Value | Product | float) -> Value | Product:
    return value if isinstance(value, Value | Product) else Value("fixed", 0, float(value))


def rx(wire: int, value: Value | Product | float) -> Gate:
    return Gate("RX", (wire,), _value(value))


def ry(wire: int, value: Value | Product | float) -> Gate:
    return Gate("RY", (wire,), _value(value))


def rz(wire: int, value: Value | Product | float) -> Gate:
    return Gate("RZ", (wire,), _value(value))


def h(wire: int) -> Gate:
    return Gate("H", (wire,))


def cnot(control: int, target: int) -> Gate:
    return Gate("CNOT", (control, target))


def cz(first: int, second: int) -> Gate:
    return Gate("CZ", (first, second))


def zz(first: int, second: int, value: Value | Product | float) -> list[Gate]:
    """exp(-i value Z⊗Z / 2), as three gates."""
    return [cnot(first, second), rz(second, value), cnot(first, second)]


def elementary(gates: tuple[Gate, ...]) -> tuple[Gate, ...]:
    """The same gates, up to a global phase, as rotations and CNOTs."""
    out: list[Gate] = []
    for gate in gates:
        last = gate.wires[-1]
        if gate.name == "H":
            out += [rz(last, math.pi), ry(last, math.pi / 2)]
        elif gate.name == "CZ":
            out += [ry(last, math.pi / 2), cnot(*gate.wires), ry(last, -math.pi / 2)]
        else:
            out.append(gate)
    return tuple(out)


def without_entanglers(gates: tuple[Gate, ...]) -> tuple[Gate, ...]:
    return tuple(gate for gate in gates if len(gate.wires) == 1)


def cnot_permutation(qubits: int, control: int, target: int) -> np.ndarray:
    """For each basis state, the one whose amplitude a CNOT moves there."""
    index = np.arange(2**qubits)
    return index ^ ((index >> (qubits - 1 - control) & 1) << (qubits - 1 - target))


def signs(size: int, mask: int) -> np.ndarray:
    """-1 to the number of `mask`'s bits in each of `size` basis states."""
    return 1.0 - 2.0 * (np.bitwise_count(np.arange(size) & mask) & 1)


class Setting(NamedTuple):
    """One measurement basis: what to run, and how its outcomes give some of a circuit's outputs."""

    circuit: Circuit  # ends in the change of basis, and gives probabilities
    outputs: list[int]
    weights: np.ndarray | None  # (outcomes, outputs); None where the outputs are the probabilities


@dataclass(frozen=True)
class Circuit:
    qubits: int
    inputs: int
    amplitude: bool  # start from the normalised, zero-padded input, not from |0…0⟩
    encoding: tuple[Gate, ...]
    ansatz: tuple[Gate, ...]  # may read the input too, which is re-uploading
    paulis: tuple[str, ...] = ()  # the strings whose expectations are the outputs, such as "ZII"
    measured: tuple[int, ...] = ()  # without strings: the wires whose probabilities are the outputs

    def __post_init__(self) -> None:
        if self.amplitude and any(gate.reads_input for gate in self.encoding + self.ansatz):
            raise QbetError("A circuit that starts from its input's amplitudes cannot read that input in a gate too.")

    @cached_property
    def _hash(self) -> int:
        return hash((self.qubits, self.inputs, self.encoding, self.ansatz, self.paulis, self.measured))

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def angles(self) -> int:
        return 1 + max((gate.value.place for gate in self.ansatz if gate.value.source == "angle"), default=-1)

    @cached_property
    def products(self) -> tuple[tuple[int, int], ...]:
        """The pairs of features that its gates multiply."""
        values = [gate.value for gate in self.encoding + self.ansatz]
        return tuple(sorted({(value.place, value.other) for value in values if isinstance(value, Product)}))

    @cached_property
    def bare_ansatz(self) -> tuple[Gate, ...]:
        """The ansatz at an input of zeros, where the rotations that read the input do nothing."""
        return tuple(gate for gate in self.ansatz if not gate.reads_input)

    @property
    def outputs(self) -> int:
        return len(self.paulis) or 2 ** len(self.measured)

    @property
    def two_qubit_gates(self) -> int:
        """Before routing to a device. Preparing amplitudes takes 2^q - 2."""
        listed = sum(len(gate.wires) == 2 for gate in self.encoding + self.ansatz)
        return listed + (2**self.qubits - 2 if self.amplitude else 0)

    @cached_property
    def effective_ansatz(self) -> tuple[Gate, ...]:
        """The elementary ansatz without the rotations that commute with all that is measured after them."""
        letters = [{string[w] for string in self.paulis} for w in range(self.qubits)]
        x = [bool(each & {"X", "Y"}) for each in letters]
        z = [bool(each & {"Z", "Y"}) or w in self.measured for w, each in enumerate(letters)]
        kept = []
        for gate in reversed(elementary(self.ansatz)):
            w = gate.wires[0]
            if gate.name == "CNOT":
                x[gate.wires[1]] |= x[w]
                z[w] |= z[gate.wires[1]]
            elif {"RX": z[w], "RY": x[w] or z[w], "RZ": x[w]}[gate.name]:
                x[w] = z[w] = True
            else:
                continue
            kept.append(gate)
        return tuple(reversed(kept))

    @cached_property
    def effective_angles(self) -> list[int]:
        return sorted({gate.value.place for gate in self.effective_ansatz if gate.value.source == "angle"})

    @cached_property
    def settings(self) -> tuple[Setting, ...]:
        """Strings that agree on every shared wire are measured together."""
        if not self.paulis:
            return (Setting(self, list(range(self.outputs)), None),)
        groups: list[tuple[dict[int, str], list[int]]] = []
        for output, string in enumerate(self.paulis):
            letters = {w: letter for w, letter in enumerate(string) if letter != "I"}
            # A basis of one letter stays so, which keeps `paulis` to three bases.
            fits = (
                group
                for group in groups
                if all(group[0].get(w, letter) == letter for w, letter in letters.items())
                and set(group[0].values()) == set(letters.values())
            )
            group = next(fits, None)
            if group is None:
                groups.append(group := ({}, []))
            group[0].update(letters)
            group[1].append(output)
        return tuple(self._setting(*group) for group in groups)

    def _setting(self, basis: dict[int, str], outputs: list[int]) -> Setting:
        wires = tuple(sorted(basis))
        turns = (ry(w, -math.pi / 2) if basis[w] == "X" else rx(w, math.pi / 2) for w in wires if basis[w] != "Z")
        masks = (int("".join("01"[self.paulis[o][w] != "I"] for w in wires), 2) for o in outputs)
        weights = np.stack([signs(2 ** len(wires), mask) for mask in masks], 1)
        return Setting(replace(self, ansatz=(*self.ansatz, *turns), paulis=(), measured=wires), outputs, weights)
