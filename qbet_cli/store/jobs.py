"""A device's jobs, kept so that none is paid for twice."""

from collections.abc import Callable
from dataclasses import dataclass

from qbet_cli.store.folder import Folder


@dataclass(frozen=True)
class JobLog:
    """`job-N.json` is written before a job is sent, and again with its id; `counts-N.npz` when it ends."""

    folder: Folder
    approve: Callable[[], None]  # raises unless the user agrees to pay for new jobs
