"""A snapshot of an IBM device, simulated by Aer with its noise model."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2
from qiskit_ibm_runtime import fake_provider

from qbet_cli.config.specs import Backend
from qbet_cli.errors import QbetError
from qbet_cli.quantum.backends.ibm import Device, Item, counts_of
from qbet_cli.store.files import Arrays
from qbet_cli.store.jobs import JobLog


@cache
def fake_device(name: str | None) -> Any:
    devices = {each.backend_name: each for each in vars(fake_provider).values() if getattr(each, "backend_name", None)}
    wanted = "fake_" + str(name).lower().removeprefix("fake").removesuffix("v2").strip("_")
    if wanted not in devices:
        raise QbetError(f"There is no backend.device={name}. Choose from: {', '.join(sorted(devices))}.")
    return devices[wanted]()


@cache
def _simulator(name: str | None) -> AerSimulator:
    """Building the noise model of a large device takes seconds."""
    return AerSimulator.from_backend(fake_device(name))


class FakeDevice(Device):
    def __init__(self, spec: Backend, log: JobLog | None) -> None:
        super().__init__(spec)
        self.log = log

    def run_jobs(self, jobs: dict[int, list[Item]]) -> Iterator[Arrays]:
        for number, items in jobs.items():
            # Drawn for stored jobs too, so that a resumed evaluation ends on the same numbers.
            seeds = self.generator(0, 1).integers(2**31, size=len(items)).tolist()
            stored = self.log.counts(number) if self.log else None
            yield stored or self._simulate(number, items, seeds)

    def _simulate(self, number: int, items: list[Item], seeds: list[int]) -> Arrays:
        """Each circuit runs alone, with its own seed. Circuits that ran together would share their shot noise."""
        device = fake_device(self.spec.device)
        pubs, results = self.pubs(items, device), []
        for pub, seed in zip(pubs, seeds, strict=True):
            sampler = SamplerV2.from_backend(_simulator(self.spec.device), seed=seed)
            results.extend(sampler.run([pub], shots=self.shots).result())
        counts = counts_of(results)
        if self.log:
            self.log.save(number, self.record(pubs, device))
            self.log.save_counts(number, counts)
        return counts
