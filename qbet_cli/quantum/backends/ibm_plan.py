"""How work is cut into IBM's jobs, and what they cost. It needs neither Qiskit nor an account."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from qbet_cli.config.specs import SECONDS_AN_EXECUTION

MAX_EXECUTIONS = 10_000_000  # circuits times shots, in one job of the service
MAX_SECONDS = 3 * 3600  # of QPU time, in one job of the service
Piece = tuple[int, slice]  # some rows of one circuit


def split(circuits: int, rows: int, shots: int) -> list[list[Piece]]:
    """All rows of all circuits, in as few jobs as the service's limit allows."""
    room, jobs = MAX_EXECUTIONS // shots, []
    for start in range(0, circuits * rows, room):
        stop = min(start + room, circuits * rows)
        touched = range(start // rows, (stop - 1) // rows + 1)
        jobs.append([(i, slice(max(start - i * rows, 0), min(stop - i * rows, rows))) for i in touched])
    return jobs


def job_estimates(calls: Sequence[int], shots: int) -> list[float]:
    """Each job's seconds on the QPU by IBM's rule, 2 + 0.00035 × executions. A call is a number of circuits."""
    estimates = []
    for circuits in calls:
        for ((_, rows),) in split(1, circuits, shots):
            estimates.append(2 + SECONDS_AN_EXECUTION * (rows.stop - rows.start) * shots)
    return estimates


def time_limit(estimate: float) -> int:
    """The rule leaves out a circuit's depth, and a job that is stopped is paid for and lost. So the limit is wide."""
    return math.ceil(30 + 3 * estimate)


@dataclass(frozen=True)
class Offer:
    """What the user is asked to agree to."""

    device: str
    instance: str
    plan: str
    is_free: bool
    jobs: int
    seconds: float  # estimated, of all the jobs
    max_seconds: int  # the sum of their limits


@dataclass(frozen=True)
class Order:
    """One evaluation on hardware, and the way to its user."""

    qubits: int  # of the widest circuit
    estimates: list[float]  # for each job, in the order that they are sent
    repeat: int
    approve: Callable[[Offer], None]  # raises unless the user agrees
    note: Callable[[str], None]
