"""Starting, addressing and stopping helper processes. It does not import PyTorch, so that they can start first."""

import os
import pickle
import subprocess
import sys
import threading
import weakref
from contextlib import suppress
from typing import Any

import cloudpickle

_IDLE_BYTES = 0.4e9  # of a helper that has no job yet
_SPARE = 0.1  # the share of the free memory that helpers may take before the jobs' needs are known


class Helper:
    """A process that runs `crew.helper`. It is a program of its own, so the caller's script is not imported again."""

    def __init__(self) -> None:
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.helper"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            process_group=0,  # Ctrl-C reaches only this process, which then stops it.
        )
        self.ready = False
        self._greeted = False
        self._greeting = threading.Lock()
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
        return self.ready

    def greet(self, first_message: Any) -> bool:
        """Waits until it has started. Returns whether it takes jobs."""
        with self._greeting:
            if not self._greeted:
                self._greeted = True
                self.accepts(first_message)
            return self.ready


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    with suppress(OSError, ValueError):
        process.communicate()


class Pool:
    """One command's helpers. They stay from one list of jobs to the next."""

    def __init__(self) -> None:
        self.helpers: dict[int, Helper] = {}  # by place; this process has place 0

    def start_early(self, workers: int) -> None:
        """If this process has yet to load PyTorch, helpers can do so meanwhile, on cores that would be idle.

        Only PyTorch can tell how many are needed, so this is a guess, and `dismiss` ends those that are too many.
        """
        if "torch" in sys.modules or "OMP_NUM_THREADS" in os.environ:
            return
        import joblib
        import psutil

        from qbet_cli.models.memory import free_main_memory

        cores = min(joblib.cpu_count(), psutil.cpu_count(logical=False) or 1)
        with_room = 1 + int(_SPARE * free_main_memory() / _IDLE_BYTES)
        for place in range(1, min(workers, cores, with_room)):
            if place not in self.helpers:
                self.helpers[place] = Helper()

    def dismiss(self, workers: int = 1) -> None:
        """Leave this many workers, this process among them."""
        for place in list(self.helpers):
            if place >= workers:
                self.helpers.pop(place).process.kill()
