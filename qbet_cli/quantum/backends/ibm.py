"""IBM's devices, real or fake, through one code path: qiskit-ibm-runtime's Sampler on ISA circuits."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any

import numpy as np
import qiskit_ibm_runtime as runtime
from qiskit import QuantumCircuit
from qiskit.exceptions import QiskitError
from qiskit.transpiler import generate_preset_pass_manager
from qiskit_ibm_runtime import fake_provider
from torch import Tensor

from qbet_cli.config.specs import Backend
from qbet_cli.errors import DamagedError, QbetError
from qbet_cli.quantum.backends.qiskit_circuits import bindings, lowest_bit_first, to_qiskit
from qbet_cli.quantum.backends.sampling import Sampler
from qbet_cli.quantum.circuit import Circuit
from qbet_cli.quantum.plain import Rows
from qbet_cli.store.files import Arrays
from qbet_cli.store.jobs import JobLog
from qbet_cli.store.records import DeviceJob

MAX_EXECUTIONS = 10_000_000  # circuits times shots, in one job of the service
Piece = tuple[int, slice]  # some rows of one circuit


def split(circuits: int, rows: int, shots: int) -> list[list[Piece]]:
    """All rows of all circuits, in as few jobs as the service's limit allows."""
    room, jobs = MAX_EXECUTIONS // shots, []
    for start in range(0, circuits * rows, room):
        stop = min(start + room, circuits * rows)
        touched = range(start // rows, (stop - 1) // rows + 1)
        jobs.append([(i, slice(max(start - i * rows, 0), min(stop - i * rows, rows))) for i in touched])
    return jobs


@cache
def fake_device(name: str | None) -> Any:
    devices = {each.backend_name: each for each in vars(fake_provider).values() if getattr(each, "backend_name", None)}
    wanted = "fake_" + str(name).lower().removeprefix("fake").removesuffix("v2").strip("_")
    if wanted not in devices:
        raise QbetError(f"There is no backend.device={name}. Choose from: {', '.join(sorted(devices))}.")
    return devices[wanted]()


@contextmanager
def _service_errors() -> Iterator[None]:
    try:
        yield
    except QiskitError as error:
        raise QbetError(f"IBM's service: {error.message} Run the same command again to go on.") from error


class Device(Sampler):
    def __init__(self, spec: Backend, log: JobLog | None) -> None:
        super().__init__(spec.shots)
        self.spec, self.log, self.jobs = spec, log, 0
        self._transpiled: dict[Circuit, QuantumCircuit] = {}

    @cached_property
    def service(self) -> Any:
        try:
            return runtime.QiskitRuntimeService()
        except Exception as error:  # Its text is left out, since it may repeat the credentials.
            raise QbetError(
                f"Cannot sign in to IBM Quantum ({type(error).__name__}). Save an account with "
                "QiskitRuntimeService.save_account, or set QISKIT_IBM_TOKEN and QISKIT_IBM_INSTANCE."
            ) from None

    @cache  # noqa: B019  A command has one Device.
    def device(self, qubits: int) -> Any:
        if self.spec.name == "ibm_fake":
            device = fake_device(self.spec.device)
        else:  # An interrupted evaluation stays on the device that it began on.
            first = self._stored(0)
            name = self.spec.device or (first.device if first else None)
            device = self.service.backend(name) if name else self.service.least_busy(min_num_qubits=qubits)
        if device.num_qubits < qubits:
            raise QbetError(
                f"{device.name} has {device.num_qubits} qubits, and the model needs {qubits}. Change backend.device."
            )
        return device

    def _isa(self, circuit: Circuit) -> QuantumCircuit:
        if circuit not in self._transpiled:
            built = to_qiskit(circuit)
            built.measure(lowest_bit_first(circuit), built.clbits)
            passes = generate_preset_pass_manager(
                self.spec.optimization_level, self.device(circuit.qubits), seed_transpiler=0
            )
            self._transpiled[circuit] = passes.run(built)
        return self._transpiled[circuit]

    def _stored(self, number: int) -> DeviceJob | None:
        if self.log is None:
            return None
        record, path = self.log.folder.record(f"job-{number}", DeviceJob), self.log.folder.path / f"job-{number}.json"
        if path in self.log.folder.damage:
            raise DamagedError(
                f"{path} is damaged, so its job may already be paid for. Delete it to send the job anew."
            )
        return record

    def _note(self, number: int, record: DeviceJob, **changes: Any) -> None:
        if self.log:
            self.log.folder.save(f"job-{number}", record.model_copy(update=changes))

    def _earlier(self, number: int) -> Any:
        """The job that an interrupted command sent. The tag finds it if that command died before it had the id."""
        record = self._stored(number)
        if not record or record.failed or self.spec.name == "ibm_fake":  # Fake jobs die with their process.
            return None
        if record.id:
            return self.service.job(record.id)
        job = next(iter(self.service.jobs(job_tags=[record.tag])), None)
        if job is not None:
            self._note(number, record, id=job.job_id())
        return job

    def _send(self, number: int, work: list[tuple[Circuit, Rows, Tensor, slice]], seed: int) -> Any:
        if self.log and self.spec.name == "ibm":
            self.log.approve()
        device, isas = self.device(work[0][0].qubits), [self._isa(circuit) for circuit, *_ in work]
        record = DeviceJob(
            tag=f"qbet-{uuid.uuid4().hex}",
            device=device.name,
            shots=self.shots,
            optimization_level=self.spec.optimization_level,
            layouts=[isa.layout.initial_index_layout(filter_ancillas=True) for isa in isas],
            two_qubit_gates=[isa.num_nonlocal_gates() for isa in isas],
        )
        sampler = runtime.SamplerV2(mode=device)
        sampler.options.environment.job_tags = [record.tag]
        if self.spec.name == "ibm_fake":
            sampler.options.simulator.seed_simulator = seed
        pubs = [
            (isa, bindings(circuit, isa, x, own)[rows]) for isa, (circuit, x, own, rows) in zip(isas, work, strict=True)
        ]
        self._note(number, record)
        job = sampler.run(pubs, shots=self.shots)
        self._note(number, record, id=job.job_id())
        return job

    def _collect(self, number: int, job: Any) -> Arrays:
        try:
            results = job.result()
        except QiskitError:
            record = self._stored(number)
            if record and job.status() in ("ERROR", "CANCELLED"):
                self._note(number, record, failed=True)
            raise
        counts = {}
        for i, result in enumerate(results):
            bits = result.join_data()  # (rows, shots, bytes), most significant byte first
            outcomes = bits.array.astype(np.int64) @ 256 ** np.arange(bits.array.shape[-1])[::-1]
            counts[str(i)] = np.stack([np.bincount(row, minlength=2**bits.num_bits) for row in outcomes]).astype(
                np.int32
            )
        if self.log:
            self.log.folder.save_arrays(f"counts-{number}", counts)
        return counts

    def frequencies(self, circuits: tuple[Circuit, ...], x: Rows, angles: Sequence[Tensor]) -> list[np.ndarray]:
        assert self.shots
        jobs = dict(enumerate(split(len(circuits), x.shape[0] * x.shape[1], self.shots), self.jobs))
        self.jobs += len(jobs)
        counts = {number: self.log and self.log.folder.arrays(f"counts-{number}") for number in jobs}
        shares = [np.zeros((x.shape[0] * x.shape[1], circuit.outputs)) for circuit in circuits]
        with _service_errors():
            waiting = {}
            for number, pieces in jobs.items():  # All are queued before any is waited for.
                seed = int(self.generator(0, 1).integers(2**31))
                if not counts[number]:
                    work = [(circuits[i], x, angles[i], rows) for i, rows in pieces]
                    waiting[number] = self._earlier(number) or self._send(number, work, seed)
            for number, pieces in jobs.items():
                found = counts[number] or self._collect(number, waiting.pop(number))
                for place, (i, rows) in enumerate(pieces):
                    shares[i][rows] = found[str(place)] / found[str(place)].sum(1, keepdims=True)
        return [share.reshape(*x.shape[:2], -1) for share in shares]
