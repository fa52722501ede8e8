"""Qiskit Aer, without noise: exact probabilities, or shots."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator
from torch import Tensor

from qbet_cli.quantum.backends.qiskit_circuits import bindings, lowest_bit_first, to_qiskit
from qbet_cli.quantum.backends.sampling import Sampler
from qbet_cli.quantum.circuit import Circuit
from qbet_cli.quantum.evolution import Rows

_BATCH = 2048


@lru_cache(maxsize=128)
def _built(circuit: Circuit, measuring: bool) -> QuantumCircuit:
    built = to_qiskit(circuit)
    if measuring:
        built.measure(lowest_bit_first(circuit), built.clbits)
    else:
        built.save_probabilities(lowest_bit_first(circuit))
    return built


class Aer(Sampler):
    def _run(self, circuit: Circuit, x: Rows, angles: Tensor, generator: np.random.Generator) -> np.ndarray:
        built = _built(circuit, bool(self.shots))
        values = bindings(circuit, built, x, angles)
        binds = [dict(zip(built.parameters, values.T.tolist(), strict=True))]
        simulator = AerSimulator(method="statevector", seed_simulator=int(generator.integers(2**62)))
        result = simulator.run(built, shots=self.shots or 1, parameter_binds=binds).result()
        shares = np.zeros((len(values), circuit.outputs))
        for row, share in enumerate(shares):
            if self.shots:
                for outcome, count in result.data(row)["counts"].items():
                    share[int(outcome, 16)] = count / self.shots
            else:
                share[:] = result.data(row)["probabilities"]
        return shares

    def frequencies(self, circuits: tuple[Circuit, ...], x: Rows, angles: Sequence[Tensor]) -> list[np.ndarray]:
        def of_member(circuit: Circuit, own: Tensor, i: int) -> np.ndarray:
            batches = x[i, None].split(_BATCH, 1)
            return np.concatenate(
                [self._run(circuit, rows, own[i, None], self.generator(i, len(x))) for rows in batches]
            )

        return [np.stack([of_member(*pair, i) for i in range(len(x))]) for pair in zip(circuits, angles, strict=True)]
