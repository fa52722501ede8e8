"""How much memory there is, and refusing a model that needs more."""

import math
from contextlib import suppress
from pathlib import Path

import psutil

from qbet_cli.config.model import Model
from qbet_cli.errors import QbetError


def _container_limit() -> float:
    """Of this process's control group and those above it, which is how Docker and Slurm limit memory."""
    limits = [math.inf]
    with suppress(OSError):
        own = Path(Path("/proc/self/cgroup").read_text().splitlines()[-1].split(":", 2)[2])
        for group in (own, *own.parents):
            with suppress(OSError, ValueError):  # It has no such file, or that says "max".
                limits.append(int(Path(f"/sys/fs/cgroup{group}/memory.max").read_text()))
    return min(limits)


def free_main_memory() -> float:
    """In bytes."""
    process = psutil.Process()
    used = process.memory_info()
    free = min(psutil.virtual_memory().available, _container_limit() - used.rss)
    if hasattr(psutil, "RLIMIT_AS") and process.rlimit(psutil.RLIMIT_AS)[0] != psutil.RLIM_INFINITY:
        free = min(free, process.rlimit(psutil.RLIMIT_AS)[0] - used.vms)
    return free


def own_memory() -> int:
    """What this process holds, data included. Another worker will hold as much."""
    return psutil.Process().memory_info().rss


def check_fits(doing: str, model: Model, needed: float, free: float, *also_lower: str) -> None:
    if needed > free:
        sizes = [name for name in ("width", "depth", "qubits") if getattr(model, name, None)]
        settings = " or ".join([*also_lower, *sizes]) or "the model's size"
        raise QbetError(
            f"{doing} {model.label} needs about {needed / 1e9:,.1f} GB of memory, and {max(free, 0) / 1e9:,.1f} GB "
            f"are free. Lower {settings}."
        )
