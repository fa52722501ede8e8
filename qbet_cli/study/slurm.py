"""Noticing that a Slurm job has ended, on a cluster with or without accounting."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager

from submitit.slurm.slurm import SlurmInfoWatcher, SlurmJob

_LONGEST_PAUSE = 60  # seconds between looks at the queue. The first ones are shorter.
_ENDED = ("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "TIMEOUT")


def _queue() -> dict[str, str] | None:
    """The state of each of the user's jobs that Slurm still remembers, by id. None if it does not answer."""
    command = ["squeue", f"--user={os.getuid()}", "--all", "--array", "--states=all", "--noheader", "--format=%i %T"]
    # These variables filter the list, and a job that they hid would seem to have ended.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    try:
        listed = subprocess.run(command, env=environment, capture_output=True, text=True, check=True, timeout=60)
    except OSError, subprocess.SubprocessError:
        return None
    states = {}
    for line in listed.stdout.splitlines():
        job, _, state = line.strip().partition(" ")
        states[job] = state
    return states


def _array_of(job: str) -> str:
    """The id 12_3 is task 3 of array 12."""
    return job.partition("_")[0]


class QueueWatcher(SlurmInfoWatcher):
    """submitit asks only `sacct`, which needs accounting. This asks `squeue` first."""

    def __init__(self) -> None:
        super().__init__(delay_s=_LONGEST_PAUSE)
        self.seen: set[str] = set()  # arrays

    def update(self) -> None:
        queue = _queue()
        self.seen.update(_array_of(job) for job in queue or {})
        # A job that was never listed may be on another cluster, so its absence says nothing.
        if queue is None or any(_array_of(job) not in self.seen for job in self._registered):
            super().update()
            return
        for job in self._registered:
            has_ended = job not in queue or queue[job] in _ENDED
            self._info_dict[job] = {"State": queue.get(job, "ENDED") if has_ended else "RUNNING"}
        self._last_status_check = time.time()


@contextmanager
def watching_the_queue() -> Iterator[None]:
    """Hydra's launcher keeps its jobs to itself, so the watcher is set on their class."""
    usual = SlurmJob.watcher
    SlurmJob.watcher = QueueWatcher()
    try:
        yield
    finally:
        SlurmJob.watcher = usual
