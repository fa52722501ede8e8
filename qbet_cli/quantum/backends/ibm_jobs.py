"""A job after it was sent: finding it again, waiting for it, and taking its counts."""

import time
from contextlib import suppress
from typing import Any

from qiskit.exceptions import QiskitError
from qiskit_ibm_runtime.exceptions import RuntimeJobMaxTimeoutError

from qbet_cli.errors import QbetError
from qbet_cli.quantum.backends.ibm import Item, counts_of
from qbet_cli.quantum.backends.ibm_account import Account
from qbet_cli.quantum.backends.ibm_plan import Order
from qbet_cli.quantum.backends.ibm_service import http_status, without_credentials
from qbet_cli.store.files import Arrays
from qbet_cli.store.jobs import JobLog
from qbet_cli.store.records import DeviceJob

POLL_SECONDS = 5.0
_GONE = (404, 410)  # HTTP's "not found" and "gone"


class SentJob:
    """Make it inside `service_errors`, and use it there."""

    def __init__(self, number: int, record: DeviceJob, account: Account, log: JobLog, order: Order) -> None:
        self.number, self.record, self.account, self.log, self.order = number, record, account, log, order
        self.remote: Any = None  # the library's job

    def _save(self, **changes: Any) -> None:
        self.record = self.record.model_copy(update=changes)
        self.log.save(self.number, self.record)

    def _lost(self, what: str) -> QbetError:
        """For a job that may be paid for. A yes alone never sends it again, or a retrying script would pay for ever."""
        return QbetError(
            f"{what} To pay for a new job in its place, delete {self.log.path(self.number)}. "
            f"repeat={self.order.repeat + 1} measures everything afresh."
        )

    def find(self) -> bool:
        """Whether the job arrived. Its tag finds it if the command that sent it never learnt its id."""
        if not self.account.holders(self.record):
            raise self._lost(
                f"A job went to the instance {self.record.instance}, which this IBM account does not have. "
                "Sign in to the account that sent it."
            )
        if self.record.id:
            self.remote = self.account.with_id(self.record)
            if self.remote is None:
                raise self._lost(f"IBM has no job {self.record.id}: it was deleted, or another account sent it.")
            return True
        found = self.account.with_tag(self.record)
        if found:
            self.adopt(found[0])
        return bool(found)

    def adopt(self, remote: Any) -> None:
        """Store its id, and cancel its copies: the library sends a job again when a gateway times out."""
        self.remote = remote
        self._save(id=remote.job_id())
        copies = []
        with suppress(QiskitError):  # The job itself is safe, so the evaluation goes on.
            copies = [job for job in self.account.with_tag(self.record) if job.job_id() != self.record.id]
        for copy in copies:
            try:
                copy.cancel()
                self.order.note(f"Cancelled job {copy.job_id()}, a copy of job {self.record.id}.")
            except QiskitError:
                self.order.note(f"Job {copy.job_id()} is a copy of job {self.record.id}, and cannot be cancelled.")

    def collect(self, items: list[Item]) -> Arrays:
        try:
            self._wait()
            counts = self._counts()
        except QiskitError as error:
            if http_status(error) in _GONE:
                raise self._lost(f"IBM has deleted job {self.record.id}, or its result.") from None
            raise
        shapes = [(item.rows.stop - item.rows.start, item.circuit.outputs) for item in items]
        if [each.shape for each in counts.values()] != shapes:
            raise self._lost(f"Job {self.record.id} ended, but its result is empty or incomplete.")
        self.log.save_counts(self.number, counts)
        return counts

    def _wait(self) -> None:
        """Tells the user of each new state."""
        said = None
        while True:
            state = self.remote.status()
            if state != said:
                self.order.note(f"Job {self.record.id} on {self.record.device}: {state.lower()}.")
                said = state
            if state == "DONE":
                return
            if state in self.remote.JOB_FINAL_STATES:
                raise self._failure()
            time.sleep(POLL_SECONDS)

    def _failure(self) -> QbetError:
        """Marks the job as failed. The library gives the reason as the error of `result`."""
        reason, overran = "", False
        try:
            self.remote.result()
        except QiskitError as error:
            reason = without_credentials(error.message, self.account.token)
            overran = isinstance(error, RuntimeJobMaxTimeoutError)
        self._save(failed=True, overran=overran)
        replacement = "a new job with twice the time limit" if overran else "a new job"
        return QbetError(
            f"Job {self.record.id} gave no result. IBM says: {reason} "
            f"If you agree again, this command sends {replacement}. backend.device= takes another device."
        )

    def _counts(self) -> Arrays:
        """The library gives None for an empty result."""
        try:
            return counts_of(self.remote.result() or [])
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise self._lost(
                f"The result of job {self.record.id} is unreadable ({type(error).__name__}). "
                "A newer qiskit-ibm-runtime may read it."
            ) from None
