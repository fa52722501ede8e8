"""A real IBM device. Where the jobs go is settled, agreed to and recorded before any is sent."""

import uuid
from collections.abc import Iterator
from functools import cached_property

from qiskit_ibm_runtime import SamplerV2

from qbet_cli.config.specs import Backend
from qbet_cli.quantum.backends.ibm import Device, Item, check_width
from qbet_cli.quantum.backends.ibm_account import Account, Target
from qbet_cli.quantum.backends.ibm_jobs import SentJob
from qbet_cli.quantum.backends.ibm_plan import MAX_SECONDS, Offer, Order, time_limit
from qbet_cli.quantum.backends.ibm_service import service_errors
from qbet_cli.store.files import Arrays
from qbet_cli.store.jobs import JobLog


class Hardware(Device):
    def __init__(self, spec: Backend, log: JobLog, order: Order) -> None:
        super().__init__(spec)
        self.log, self.order = log, order
        self._target: Target | None = None

    @cached_property
    def account(self) -> Account:
        return Account()

    def agreed_target(self) -> Target:
        """The instance and device for new jobs. The first call chooses them, and asks the user."""
        if self._target is None:
            # An interrupted evaluation stays on the device that it began on.
            begun = [job.device for job in self.log.jobs() if job.id and not job.failed]
            with service_errors(self.account.token):
                target = self.account.target(begun[0] if begun else self.spec.device, self.order.qubits)
            check_width(target.device, self.order.qubits)
            self.order.approve(self._offer(target))
            self._target = target
        return self._target

    def _offer(self, target: Target) -> Offer:
        unsent = [number for number in range(len(self.order.estimates)) if not self._is_sent(number)]
        return Offer(
            device=target.device.name,
            instance=target.instance.name,
            plan=target.instance.plan,
            is_free=target.instance.is_free,
            jobs=len(unsent),
            seconds=sum(self.order.estimates[number] for number in unsent),
            max_seconds=sum(self._limit(number) for number in unsent),
        )

    def _is_sent(self, number: int) -> bool:
        if self.log.counts(number):
            return True
        record = self.log.job(number)
        return bool(record and record.id and not record.failed)

    def _limit(self, number: int) -> int:
        """A job's seconds on the QPU, at most. One that replaces a job which overran gets twice as many."""
        earlier = self.log.job(number)
        limit = time_limit(self.order.estimates[number])
        if earlier and earlier.max_seconds:
            limit = 2 * earlier.max_seconds if earlier.overran else earlier.max_seconds
        return min(limit, MAX_SECONDS)

    def _earlier(self, number: int) -> SentJob | None:
        """The job that an interrupted command sent."""
        record = self.log.job(number)
        if record is None or record.failed:
            return None
        job = SentJob(number, record, self.account, self.log, self.order)
        return job if job.find() else None

    def _send(self, number: int, items: list[Item]) -> SentJob:
        target = self.agreed_target()
        pubs = self.pubs(items, target.device)
        tag, earlier = f"qbet-{uuid.uuid4().hex}", self.log.job(number)
        if earlier and earlier.tag and not earlier.id:  # Should that job arrive late, its tag shows it to be a copy.
            tag = earlier.tag
        details = {
            "tag": tag,
            "instance": target.instance.name,
            "instance_digest": target.instance.digest,
            "plan": target.instance.plan,
            "estimated_seconds": self.order.estimates[number],
            "max_seconds": self._limit(number),
        }
        record = self.record(pubs, target.device).model_copy(update=details)
        sampler = SamplerV2(mode=target.device)
        sampler.options.environment.job_tags = [tag]
        sampler.options.max_execution_time = record.max_seconds
        self.log.save(number, record)
        job = SentJob(number, record, self.account, self.log, self.order)
        job.adopt(sampler.run(pubs, shots=self.shots))
        self.order.note(f"Sent job {job.record.id}. Ctrl-C leaves it running, and the same command collects it.")
        return job

    def run_jobs(self, jobs: dict[int, list[Item]]) -> Iterator[Arrays]:
        stored = {number: self.log.counts(number) for number in jobs}
        missing = [number for number in jobs if not stored[number]]
        if missing:
            with service_errors(self.account.token):
                # All are looked for before the user is asked, and all are queued before any is waited for.
                earlier = {number: self._earlier(number) for number in missing}
                sent = [earlier[number] or self._send(number, jobs[number]) for number in missing]
                for job in sent:
                    stored[job.number] = job.collect(jobs[job.number])
        for counts in stored.values():
            assert counts
            yield counts
