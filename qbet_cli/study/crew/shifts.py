"""Handing a list of jobs out among this process and its helpers. Until those are ready, this process works alone."""

import pickle
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue

import torch

from qbet_cli.errors import QbetError
from qbet_cli.store.results import Store
from qbet_cli.study.crew.pace import Pace
from qbet_cli.study.crew.pool import Helper, Pool
from qbet_cli.study.workers import PortableJob, Surroundings

_PATIENCE = 1.0  # seconds that the work must last before a helper is started for it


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
    def __init__(self, pool: Pool, surroundings: Surroundings, cores: int, threads: int | None) -> None:
        """`threads`, if given, is what every job gets."""
        self.pool, self.surroundings, self.cores, self.threads = pool, surroundings, cores, threads
        self.pace = Pace(adapts=threads is None)

    def run(self, jobs: Sequence[PortableJob], store: Store, workers: int, advance: Callable[[float], None]) -> None:
        """Takes the jobs in order."""
        self.pool.dismiss(workers)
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
            self.pool.dismiss()
            raise

    def _ready_helper(self, place: int, shift: _Shift) -> Helper | None:
        helper = self.pool.helpers.get(place)
        if helper is None:
            if shift.emptied.wait(_PATIENCE):
                return None
            helper = self.pool.helpers[place] = Helper()
        return helper if helper.greet(self.surroundings) else None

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

    def _follow(self, helper: Helper, shift: _Shift) -> None:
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
