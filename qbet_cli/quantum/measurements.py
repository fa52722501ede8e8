"""Measurements: the Pauli strings whose expectations a circuit gives."""

from itertools import combinations, islice


def pauli_strings(measurement: str, qubits: int, width: int) -> tuple[str, ...]:
    """The strings of a measurement; none for `probs`."""

    def string(letter: str, *wires: int) -> str:
        return "".join(letter if wire in wires else "I" for wire in range(qubits))

    if measurement == "paulis":
        subsets = (each for size in range(1, qubits + 1) for each in combinations(range(qubits), size))
        return tuple(islice((string(letter, *wires) for wires in subsets for letter in "ZXY"), width))
    if measurement == "anticommuting":
        return (*(("Z" * i + end).ljust(qubits, "I") for i in range(qubits) for end in "XY"), "Z" * qubits)
    wires = {"z0": 1, "z": qubits, "probs": 0}[measurement]
    return tuple(string("Z", wire) for wire in range(wires))
