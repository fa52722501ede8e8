"""A device's jobs, kept so that none is paid for twice."""

from dataclasses import dataclass
from pathlib import Path

from qbet_cli.errors import DamagedError
from qbet_cli.store.files import Arrays
from qbet_cli.store.folder import Folder
from qbet_cli.store.records import DeviceJob


@dataclass(frozen=True)
class JobLog:
    """`job-N.json` is written before a job is sent, and again with its id; `counts-N.npz` when it ends."""

    folder: Folder

    def path(self, number: int) -> Path:
        return self.folder.path / f"job-{number}.json"

    def job(self, number: int) -> DeviceJob | None:
        record = self.folder.record(f"job-{number}", DeviceJob)
        if self.path(number) in self.folder.damage:
            raise DamagedError(
                f"{self.path(number)} is damaged, so its job may already be paid for. Delete it to send the job anew."
            )
        return record

    def jobs(self) -> list[DeviceJob]:
        return self.folder.records(DeviceJob, "job-*")

    def save(self, number: int, record: DeviceJob) -> None:
        self.folder.save(f"job-{number}", record)

    def counts(self, number: int) -> Arrays | None:
        return self.folder.arrays(f"counts-{number}")

    def save_counts(self, number: int, counts: Arrays) -> None:
        self.folder.save_arrays(f"counts-{number}", counts)
