"""How many threads a job's kernels run on. Results do not depend on it, so it can change from one step to the next."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from qbet_cli.models.machine import set_kernel_threads, using_threads

_WINDOW = 0.25  # seconds over which a speed is measured
_LONGEST_WAIT = 128  # windows between two trials
_TRIAL_COST = 0.01  # the share of the time that a losing trial may waste
_GAIN = 1.1  # what more threads must bring to be worth their cores


class Pace:
    """More threads are slower if a step is small, or if other programs hold some of the cores.

    So now and then it tries half or twice as many for one window, and keeps the better. Trials that change
    nothing become rarer, the more so the slower they were.
    """

    def __init__(self, adapts: bool) -> None:
        self.adapts = adapts
        self.best = self.allowed = self.using = 1
        self._tries_more = False
        self._wait = self._left = 1  # windows
        self._speed = self._done = self._began = 0.0

    @contextmanager
    def of_a_job(self, allowed: int) -> Iterator[None]:
        """The caller's number of threads comes back afterwards."""
        self._allow(allowed)
        self.using, self._began = self.best, 0.0
        with using_threads(self.using):
            yield

    def _allow(self, allowed: int) -> None:
        if allowed != self.allowed:
            self.best = self.allowed = allowed
            self._wait, self._left = 2, 1
            self._began = 0.0

    def advance(self, amount: float, allowed: int) -> None:
        self._allow(allowed)
        now = time.monotonic()
        if not self._began:
            self._start_window(self.best, now)
        elif self.adapts and allowed > 1:
            self._done += amount
            if now - self._began > _WINDOW:
                self._start_window(self._next(self._done / (now - self._began)), now)

    def _start_window(self, threads: int, now: float) -> None:
        if threads != self.using:
            set_kernel_threads(threads)
        self.using, self._done, self._began = threads, 0.0, now

    def _next(self, speed: float) -> int:
        """The threads of the next window, given the speed of the last."""
        if self.using != self.best:
            is_better = speed > self._speed * _GAIN if self.using > self.best else speed * _GAIN > self._speed
            if is_better:
                self.best, self._wait = self.using, 2
            else:
                wasted = 1 - speed / self._speed if speed < self._speed else 0
                self._wait = min(max(4 * self._wait, round(wasted / _TRIAL_COST)), _LONGEST_WAIT)
                self._tries_more = self.using < self.best
            self._left = self._wait
            return self.best
        self._speed, self._left = speed, self._left - 1
        if self._left > 0:
            return self.best
        if self.best == 1 or (self._tries_more and self.best < self.allowed):
            return min(2 * self.best, self.allowed)
        return self.best // 2
