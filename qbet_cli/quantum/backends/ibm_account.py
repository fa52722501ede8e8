"""The instances of a user's IBM account: which may take a new job, and which holds an earlier one."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from qiskit.providers.exceptions import QiskitBackendNotFoundError
from qiskit_ibm_runtime.exceptions import RuntimeJobNotFound

from qbet_cli.config.specs import digest
from qbet_cli.errors import QbetError
from qbet_cli.quantum.backends.ibm_service import INSTANCE_VARIABLE, sign_in
from qbet_cli.store.records import DeviceJob

_FREE = ("free", "trial")  # kinds of pricing. Any other, even an unknown one, counts as paid.


@dataclass(frozen=True)
class Instance:
    """The part of an account that has a plan, and is billed for a job."""

    name: str
    plan: str
    is_free: bool
    tags: list[str]
    crn: str = field(repr=False)  # IBM's id. It holds the account's number, so only its digest is stored.

    @property
    def digest(self) -> str:
        return digest(self.crn)


@dataclass(frozen=True)
class Target:
    instance: Instance
    device: Any


class Account:
    """Each call goes through a service that is bound to one instance.

    An unbound service moves between instances: it may pick a paid one's device, and it searches
    for jobs only in the one that it used last.
    """

    def __init__(self) -> None:
        service = sign_in()
        self._saved = service.active_account()
        self.token: str = self._saved["token"]
        self.instances = [
            Instance(each["name"], each["plan"], each["pricing_type"] in _FREE, each["tags"] or [], each["crn"])
            for each in service.instances()
        ]
        self._services: dict[str, Any] = {}

    def _service(self, instance: Instance) -> Any:
        if instance.crn not in self._services:
            self._services[instance.crn] = sign_in(instance.crn)
        return self._services[instance.crn]

    def _is_preferred(self, instance: Instance) -> bool:
        """Whether it has the region, plan and tags that a saved account asks for."""
        plans = [plan.lower() for plan in self._saved.get("plans_preference", [])]
        tags = [tag.lower() for tag in self._saved.get("tags", [])]
        in_region = self._saved.get("region", "") in instance.crn
        return in_region and set(tags) <= set(instance.tags) and (not plans or instance.plan in plans)

    def _allowed(self) -> list[Instance]:
        """The instance that the user named, or else the free ones."""
        named = [each for each in self.instances if each.crn == self._saved.get("instance")]
        return named or [each for each in self.instances if each.is_free and self._is_preferred(each)]

    def target(self, name: str | None, qubits: int) -> Target:
        """The named device, or else the least busy one, of the first allowed instance that has such a device."""
        allowed = self._allowed()
        for instance in allowed:
            service = self._service(instance)
            with suppress(QiskitBackendNotFoundError):
                device = service.backend(name) if name else service.least_busy(min_num_qubits=qubits)
                return Target(instance, device)
        sentences = [self._why_not(allowed, name, qubits)]
        others = [f"{each.name} ({each.plan} plan)" for each in self.instances if each not in allowed]
        if others:
            sentences.append(f"To use another instance, name it in {INSTANCE_VARIABLE}: {', '.join(others)}.")
        raise QbetError(" ".join(sentences))

    def _why_not(self, allowed: list[Instance], name: str | None, qubits: int) -> str:
        if not allowed:
            return "Your IBM account has no free instance that fits, and a paid one is used only if you name it."
        where = " or ".join(each.name for each in allowed)
        devices = sorted({device.name for each in allowed for device in self._service(each).backends()})
        if not devices:  # The library gives no devices when it cannot reach the service.
            return f"IBM lists no device for the instance {where}. Check the connection, and the instance's devices."
        if name:
            return (
                f"The instance {where} has no device {name}. It may be retired. "
                f"Set backend.device to one of: {', '.join(devices)}."
            )
        return (
            f"No device of the instance {where} is online with {qubits} qubits. "
            f"To queue for one, set backend.device to one of: {', '.join(devices)}."
        )

    def holders(self, record: DeviceJob) -> list[Instance]:
        """The instances that may hold a job: the recorded one, or all of them if none is recorded."""
        return [each for each in self.instances if record.instance_digest in (None, each.digest)]

    def with_id(self, record: DeviceJob) -> Any:
        """The job, or None if no instance has it."""
        for instance in self.holders(record):
            with suppress(RuntimeJobNotFound):
                return self._service(instance).job(record.id)
        return None

    def with_tag(self, record: DeviceJob) -> list[Any]:
        """The jobs with the record's tag, oldest first."""
        jobs = []
        for instance in self.holders(record):
            jobs += self._service(instance).jobs(job_tags=[record.tag], descending=False)
        return jobs
