"""What IBM's devices share, real or fake: circuits in the device's own gates, run as jobs that give counts."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.transpiler import TranspilerError, generate_preset_pass_manager
from torch import Tensor

from qbet_cli.config.specs import Backend
from qbet_cli.errors import QbetError
from qbet_cli.quantum.backends.ibm_plan import split
from qbet_cli.quantum.backends.qiskit_circuits import bindings, lowest_bit_first, to_qiskit
from qbet_cli.quantum.backends.sampling import Sampler
from qbet_cli.quantum.circuit import Circuit
from qbet_cli.quantum.evolution import Rows
from qbet_cli.store.files import Arrays
from qbet_cli.store.records import DeviceJob

Pub = tuple[QuantumCircuit, np.ndarray]  # Qiskit's unit of work: a circuit, and rows of values for its parameters


@dataclass(frozen=True)
class Item:
    """One circuit of a job, and the rows of `x` that it runs on."""

    circuit: Circuit
    x: Rows
    angles: Tensor
    rows: slice


def check_width(device: Any, qubits: int) -> None:
    if device.num_qubits < qubits:
        raise QbetError(
            f"{device.name} has {device.num_qubits} qubits, and the model needs {qubits}. Change backend.device."
        )


def counts_of(results: Iterable[Any]) -> Arrays:
    """For each of a sampler's results, by its place, how often each outcome came: (rows, outcomes)."""
    counts = {}
    for place, result in enumerate(results):
        bits = result.join_data()  # (rows, shots, bytes), most significant byte first
        outcomes = bits.array.astype(np.int64) @ 256 ** np.arange(bits.array.shape[-1])[::-1]
        rows = [np.bincount(row, minlength=2**bits.num_bits) for row in outcomes]
        counts[str(place)] = np.stack(rows).astype(np.int32)
    return counts


class Device(Sampler):
    def __init__(self, spec: Backend) -> None:
        super().__init__(spec.shots)
        self.spec, self.jobs = spec, 0
        self._transpiled: dict[Circuit, QuantumCircuit] = {}

    @abstractmethod
    def run_jobs(self, jobs: dict[int, list[Item]]) -> Iterator[Arrays]:
        """Each job's counts, in order. A job has the same number each time that an evaluation is run."""

    def _isa(self, circuit: Circuit, device: Any) -> QuantumCircuit:
        """The circuit in the device's instruction set."""
        if circuit not in self._transpiled:
            check_width(device, circuit.qubits)
            built = to_qiskit(circuit)
            built.measure(lowest_bit_first(circuit), built.clbits)
            passes = generate_preset_pass_manager(self.spec.optimization_level, device, seed_transpiler=0)
            try:
                self._transpiled[circuit] = passes.run(built)
            except TranspilerError as error:
                raise QbetError(
                    f"The model's circuit does not fit {device.name} ({error.message}). Change backend.device."
                ) from error
        return self._transpiled[circuit]

    def pubs(self, items: list[Item], device: Any) -> list[Pub]:
        pubs = []
        for item in items:
            isa = self._isa(item.circuit, device)
            pubs.append((isa, bindings(item.circuit, isa, item.x, item.angles)[item.rows]))
        return pubs

    def record(self, pubs: list[Pub], device: Any) -> DeviceJob:
        return DeviceJob(
            device=device.name,
            shots=self.shots,
            optimization_level=self.spec.optimization_level,
            layouts=[isa.layout.initial_index_layout(filter_ancillas=True) for isa, _ in pubs],
            two_qubit_gates=[isa.num_nonlocal_gates() for isa, _ in pubs],
        )

    def frequencies(self, circuits: tuple[Circuit, ...], x: Rows, angles: Sequence[Tensor]) -> list[np.ndarray]:
        assert self.shots
        all_rows = x.shape[0] * x.shape[1]
        plan = split(len(circuits), all_rows, self.shots)
        jobs = {}
        for pieces in plan:
            jobs[self.jobs] = [Item(circuits[i], x, angles[i], rows) for i, rows in pieces]
            self.jobs += 1
        shares = [np.zeros((all_rows, circuit.outputs)) for circuit in circuits]
        for pieces, counts in zip(plan, self.run_jobs(jobs), strict=True):
            for place, (i, rows) in enumerate(pieces):
                found = counts[str(place)]
                shares[i][rows] = found / found.sum(1, keepdims=True)
        return [share.reshape(*x.shape[:2], -1) for share in shares]
