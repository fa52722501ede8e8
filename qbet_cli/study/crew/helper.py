"""A helper's program. It reads jobs from its standard input, and ends when that closes."""

import multiprocessing
import os
import pickle
import sys
import time
from contextlib import suppress
from importlib import import_module
from typing import IO, Any

import cloudpickle
import torch

from qbet_cli.kernels.stream import Stream
from qbet_cli.store.results import Store
from qbet_cli.study.crew.pace import Pace
from qbet_cli.study.workers import PortableJob, Surroundings

_REPORT_SECONDS = 0.2


def _send(replies: IO[bytes], message: Any) -> None:
    try:
        replies.write(cloudpickle.dumps(message))
        replies.flush()
    except BrokenPipeError:
        os._exit(1)  # The command has gone. An exception would be recorded as the run's failure.


def _receive() -> Any:
    try:
        return pickle.load(sys.stdin.buffer)
    except EOFError:
        os._exit(0)


def _work(job: PortableJob, store: Store, pace: Pace, allowed: int, replies: IO[bytes]) -> None:
    unreported, reported_at = 0.0, time.monotonic()

    def report() -> None:
        nonlocal unreported, reported_at, allowed
        _send(replies, unreported)
        unreported, reported_at, allowed = 0.0, time.monotonic(), _receive()

    def advance(amount: float) -> None:
        nonlocal unreported
        unreported += float(amount)
        if time.monotonic() - reported_at > _REPORT_SECONDS:
            report()
        pace.advance(amount, allowed)

    with pace.of_a_job(allowed):
        job(store, torch.device("cpu"), advance)
    report()


def _can_take(job: PortableJob, store: Store) -> bool:
    try:
        return job.computes_alike(store)
    except Exception:  # The command's own process will take it, and record any failure.
        return False


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    with suppress(OSError):
        os.dup2(2, 1)  # What a user's module prints must not get among the replies.
    # Under the default method Numba makes a semaphore, which Python reports as leaked when this process is stopped.
    multiprocessing.set_start_method("spawn", force=True)
    Stream(0).uniform("first", (1,))  # Numba takes half a second over its first kernel. No job should wait for that.
    import_module("qbet_cli.training.jobs")
    try:
        surroundings: Surroundings = _receive()
    except Exception:  # A user's function that cannot be rebuilt here.
        return
    surroundings.enter()
    _send(replies, True)
    pace = Pace(adapts=True)
    while True:
        job, allowed, pace.adapts = _receive()
        store = Store(surroundings.root)
        if not _can_take(job, store):
            return
        _send(replies, True)
        try:
            _work(job, store, pace, allowed, replies)
            _send(replies, None)
        except Exception as error:
            _send(replies, error)


if __name__ == "__main__":
    main()
