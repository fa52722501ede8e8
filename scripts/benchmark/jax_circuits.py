"""The circuits in TensorCircuit-NG and in PennyLane, both under JAX.

The library builds each unitary and each encoded state. As an expert would, the rest is matrix
products: a unitary is built once for all tokens, amplitude inputs stay real, and `paulis` takes
three changes of basis.
"""

from functools import reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from qbet_cli.quantum.circuit import ROTATIONS, Circuit, Gate, signs

Array = jax.Array

_HADAMARD = np.array([[1, 1], [1, -1]]) / 2**0.5
_TO_Z = {"Z": np.eye(2), "X": _HADAMARD, "Y": _HADAMARD @ np.diag([1, -1j])}


class TensorCircuit:
    def __init__(self) -> None:
        import tensorcircuit

        tensorcircuit.set_backend("jax")
        self.library = tensorcircuit

    def _circuit(self, gates: tuple[Gate, ...], qubits: int, values: Array, **start: Any) -> Any:
        circuit = self.library.Circuit(qubits, **start)
        for name, wires, (_, place, factor) in gates:
            getattr(circuit, name.lower())(*wires, **({"theta": values[place] * factor} if name in ROTATIONS else {}))
        return circuit

    def state(self, gates: tuple[Gate, ...], qubits: int, values: Array, start: Array | None = None) -> Array:
        return self._circuit(gates, qubits, values, inputs=start).state()

    def unitary(self, gates: tuple[Gate, ...], qubits: int, values: Array) -> Array:
        return self._circuit(gates, qubits, values).matrix()


class PennyLane:
    def __init__(self) -> None:
        import pennylane

        self.library = pennylane

    def state(self, gates: tuple[Gate, ...], qubits: int, values: Array, start: Array | None = None) -> Array:
        qml = self.library

        @qml.qnode(qml.device("default.qubit", wires=qubits), interface="jax")
        def node(values: Array, start: Array | None) -> Any:
            if start is not None:
                qml.StatePrep(start, wires=range(qubits), validate_norm=False)
            for name, wires, (_, place, factor) in gates:
                getattr(qml, name)(*[values[place] * factor] if name in ROTATIONS else [], wires=wires)
            return qml.state()

        return node(values, start)

    def unitary(self, gates: tuple[Gate, ...], qubits: int, values: Array) -> Array:
        basis = jnp.eye(2**qubits, dtype=jnp.complex64)
        return jax.vmap(lambda start: self.state(gates, qubits, values, start))(basis).T


def encode(library: Any, circuit: Circuit, x: Array) -> Array:
    if circuit.amplitude:
        return x * jax.lax.rsqrt((x * x).sum(-1, keepdims=True))
    rows = x.reshape(-1, x.shape[-1])
    states = jax.vmap(lambda row: library.state(circuit.encoding, circuit.qubits, row))(rows)
    return states.reshape(*x.shape[:-1], -1)


def _parts(states: Array, matrix: Array) -> tuple[Array, Array]:
    """The real and imaginary parts of matrix @ state, by one real product."""
    wide = jnp.concatenate([matrix.real, matrix.imag]).T
    if jnp.iscomplexobj(states):
        wide = jnp.concatenate([wide, jnp.concatenate([-matrix.imag, matrix.real]).T])
        states = jnp.concatenate([states.real, states.imag], -1)
    real, imaginary = jnp.split(states @ wide, 2, -1)
    return real, imaginary


def _mask(string: str, letters: str) -> int:
    return int("".join("01"[letter in letters] for letter in string), 2)


def measure(circuit: Circuit, states: Array, unitary: Array) -> Array:
    size, letters = len(unitary), [set(string) - {"I"} for string in circuit.paulis]
    if any(len(each) > 1 for each in letters):  # Anticommuting: pair each amplitude with its flipped partner.
        psi, outputs = jax.lax.complex(*_parts(states, unitary)), []
        for string in circuit.paulis:
            phase = (1j ** string.count("Y") * signs(size, _mask(string, "ZY"))).astype(np.complex64)
            shaped = psi.reshape(*psi.shape[:-1], *[2] * circuit.qubits)
            flipped = jnp.flip(shaped, [i - circuit.qubits for i, letter in enumerate(string) if letter in "XY"])
            outputs.append((flipped.reshape(psi.shape).conj() * psi * phase).real.sum(-1))
        return jnp.stack(outputs, -1)
    if len(circuit.paulis) == 1:  # Z on wire 0 needs only half of the amplitudes.
        real, imaginary = _parts(states, unitary[: size // 2])
        return 2 * (real**2 + imaginary**2).sum(-1, keepdims=True) - 1
    bases = sorted(set().union(*letters)) or ["Z"]
    turned = [
        unitary if b == "Z" else reduce(np.kron, [_TO_Z[b]] * circuit.qubits).astype(np.complex64) @ unitary
        for b in bases
    ]
    real, imaginary = _parts(states, jnp.concatenate(turned))
    if not circuit.paulis:
        return real**2 + imaginary**2
    weights = np.zeros((len(bases), size, len(letters)), np.float32)
    for i, (string, (letter,)) in enumerate(zip(circuit.paulis, letters, strict=True)):
        weights[bases.index(letter), :, i] = signs(size, _mask(string, letter))
    return (real**2 + imaginary**2) @ weights.reshape(-1, len(letters))
