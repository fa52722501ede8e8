"""Independent jobs side by side on this machine's cores: in this process, and in helper processes.

A helper takes seconds to start, so helpers are started only once the work has outlasted `_PATIENCE`. Until they are
ready, this process works alone. Jobs write their own results, so it makes no difference who takes which.
"""

import os
import pickle
import subprocess
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

import cloudpickle
import torch

from qbet_cli.errors import QbetError
from qbet_cli.store.results import Store
from qbet_cli.study.crew.pace import Pace
from qbet_cli.study.workers import PortableJob, Surroundings

_PATIENCE = 1.0  # seconds


class _Helper:
    """A process that runs `crew.helper`. It is a program of its own, so the caller's script is not imported again."""

    def __init__(self) -> None:
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__name__}.helper"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            process_group=0,  # Ctrl-C reaches only this process, which then stops it.
        )
        self.settled = threading.Event()  # It is ready, or it never will be.
        self.ready = False
        weakref.finalize(self, _stop, self.process)

    def send(self, message: Any) -> None:
        assert self.process.stdin
        self.process.stdin.write(cloudpickle.dumps(message))
        self.process.stdin.flush()

    def receive(self) -> Any:
        assert self.process.stdout
        return pickle.load(self.process.stdout)

    def accepts(self, message: Any) -> bool:
        """It does not if it cannot start, cannot be handed a user's function, or would compute something else."""
        self.ready = False
        with suppress(Exception):
            self.send(message)
            self.ready = self.receive()
        self.settled.set()
        return self.ready


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    with suppress(OSError, ValueError):
        process.communicate()


class _Shift:
    """One list of jobs, as the threads that hand them out share it."""

    def __init__(self, jobs: Sequence[PortableJob], cores: int, workers: int) -> None:
        self.waiting, self.cores, self.workers = deque(jobs), cores, workers
        self.running = 0
        self.news: SimpleQueue[float | Exception] = SimpleQueue()  # the helpers' amounts of work, and their errors
        self.emptied = threading.Event()
        self._lock = threading.Lock()

    def take(self) -> PortableJob | None:
        with self._lock:
            job = self.waiting.popleft() if self.waiting else None
            self.running += job is not None
            if not self.waiting:
                self.emptied.set()
            return job

    def finish_one(self, undone: PortableJob | None = None) -> None:
        with self._lock:
            if undone:
                self.waiting.appendleft(undone)
            self.running -= 1
        self.news.put(0.0)

    def is_over(self) -> bool:
        with self._lock:
            return not (self.running or self.waiting) and self.news.empty()

    def threads(self) -> int:
        """Each running job's share of the cores. It grows as the others end."""
        return max(1, self.cores // max(1, min(self.workers, self.running + len(self.waiting))))


class Crew:
    def __init__(self, surroundings: Surroundings, cores: int, threads: int | None) -> None:
        """`threads`, if given, is what every job gets."""
        self.surroundings, self.cores, self.threads = surroundings, cores, threads
        self.pace = Pace(adapts=threads is None)
        self._helpers: dict[int, _Helper] = {}

    def run(self, jobs: Sequence[PortableJob], store: Store, workers: int, advance: Callable[[float], None]) -> None:
        """Takes the jobs in order."""
        shift = _Shift(jobs, self.cores, workers)
        for place in range(1, min(workers, len(jobs))):
            threading.Thread(target=self._feed, args=(place, shift), daemon=True).start()

        def pass_on(news: float | Exception) -> None:
            if isinstance(news, Exception):
                raise news
            advance(news)

        def advance_own(amount: float) -> None:
            advance(amount)
            while not shift.news.empty():
                pass_on(shift.news.get())
            self.pace.advance(amount, self.threads or shift.threads())

        try:
            while not shift.is_over():
                job = shift.take()
                if job is None:
                    with suppress(Empty):
                        pass_on(shift.news.get(timeout=1))
                    continue
                with self.pace.of_a_job(self.threads or shift.threads()):
                    job(store, torch.device("cpu"), advance_own)
                shift.finish_one()
        except BaseException:
            shift.waiting.clear()
            shift.emptied.set()
            self.dismiss()
            raise

    def dismiss(self) -> None:
        while self._helpers:
            self._helpers.popitem()[1].process.kill()

    def _ready_helper(self, place: int, shift: _Shift) -> _Helper | None:
        if place not in self._helpers:
            if shift.emptied.wait(_PATIENCE):
                return None
            self._helpers[place] = _Helper()
            self._helpers[place].accepts(self.surroundings)
        helper = self._helpers.get(place)
        return helper if helper and helper.settled.wait() and helper.ready else None

    def _feed(self, place: int, shift: _Shift) -> None:
        """Keep one helper at work."""
        helper = self._ready_helper(place, shift)
        while helper and (job := shift.take()):
            if not helper.accepts((job, self.threads or shift.threads(), self.threads is None)):
                shift.finish_one(undone=job)
                break
            try:
                self._follow(helper, shift)
            except Exception as error:
                shift.news.put(error)
                break
            finally:
                shift.finish_one()
        if helper is None or not helper.ready:
            shift.workers -= 1  # The others may use its core.

    def _follow(self, helper: _Helper, shift: _Shift) -> None:
        """Each amount of work that the helper reports is answered with the threads that it may use."""
        try:
            while isinstance(news := helper.receive(), float):
                shift.news.put(news)
                helper.send(self.threads or shift.threads())
        except (EOFError, BrokenPipeError, pickle.UnpicklingError) as error:
            raise QbetError(
                "A worker was killed, perhaps for lack of memory. What was saved is kept: run the same command "
                "again to go on, with fewer workers=."
            ) from error
        if news is not None:
            raise news
