"""Running jobs: here, or through one of Hydra's launchers."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import joblib
import torch
from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.types import HydraContext

from qbet_cli.commands.composing import composed, group_overrides, quoted
from qbet_cli.commands.request import Request
from qbet_cli.commands.terminal import counted, progress, say
from qbet_cli.config.settings import Settings
from qbet_cli.errors import QbetError, cause_of
from qbet_cli.models.machine import describe, device_for, prepare_process
from qbet_cli.store.results import Store

_SLURM_WORKERS = 16


class Job(Protocol):
    @property
    def size(self) -> float: ...

    def __call__(self, store: Store, device: torch.device, advance: Callable[[float], None]) -> None: ...


@dataclass(frozen=True)
class _Worker:
    """A launcher's task function. Hydra's job number says which share of the work is its own."""

    root: Path
    shares: Sequence[Sequence[Job]]
    device: str | None
    threads: int | None

    def __call__(self, config: Any) -> None:
        prepare_process(self.threads or int(os.environ.get("SLURM_CPUS_PER_TASK", 1)))
        for job in self.shares[config.worker]:
            job(Store(self.root), device_for(self.device, config.worker), lambda amount: None)


class Launcher:
    def __init__(self, request: Request, settings: Settings, store: Store) -> None:
        self.settings, self.store = settings, store
        choices: dict[str, Any] = {
            group: request.given(group) for group in ("task", "experiment") if group in request.axes
        }
        self.overrides = [*group_overrides(choices), *request.hydra]
        with composed(self.overrides) as config:
            self.name = config.hydra.runtime.choices["hydra/launcher"]
            asked = settings.workers or max(0, config.hydra.launcher.get("n_jobs", 0))
        self.remote = "slurm" in self.name
        device = None if self.remote else device_for(settings.device)
        self.device = describe(device) if device else f"slurm ({settings.device or 'any device'})"
        self.on_gpu = device.type == "cuda" if device else "cuda" in (settings.device or "")
        local = joblib.cpu_count()
        if device and self.on_gpu:
            local = 1 if ":" in (settings.device or "") else torch.cuda.device_count()
        self.workers = 1 if self.name == "basic" else asked or (_SLURM_WORKERS if self.remote else local)
        prepare_process(settings.threads)

    def __call__(self, jobs: Sequence[Job], title: str) -> None:
        if jobs and self.name == "basic":
            with progress(title, sum(job.size for job in jobs)) as advance:
                for job in jobs:
                    job(self.store, device_for(self.settings.device), advance)
        elif jobs:
            self._launch(jobs, title)

    def _launch(self, jobs: Sequence[Job], title: str) -> None:
        shares: list[list[Job]] = [[] for _ in range(min(self.workers, len(jobs)))]
        for job in sorted(jobs, key=lambda job: -job.size):
            min(shares, key=lambda share: sum(each.size for each in share)).append(job)
        threads = self.settings.threads or (None if self.remote else max(1, joblib.cpu_count() // len(shares)))
        logs = self.store.root / "logs" / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
        overrides = [
            f"hydra.sweep.dir={quoted(logs)}",
            "hydra.output_subdir=null",
            "hydra/job_logging=none",
            "hydra/hydra_logging=none",
        ]
        if self.name == "joblib":
            overrides.append(f"hydra.launcher.n_jobs={len(shares)}")
        say(f"{title}: {counted(len(shares), 'worker')} through {self.name}. `qbet status` shows how far they are.")
        with composed([*self.overrides, *overrides]) as config:
            context = HydraContext(GlobalHydra.instance().config_loader(), Callbacks(config))
            worker = _Worker(self.store.root, shares, self.settings.device, threads)
            try:
                launcher = Plugins.instance().instantiate_launcher(context, worker, config)
                for returned in launcher.launch([[f"+worker={i}"] for i in range(len(shares))], initial_job_idx=0):
                    returned.return_value  # noqa: B018  It raises what the worker raised.
            except (QbetError, OSError):
                raise
            except Exception as error:
                raise QbetError(
                    f"{self.name} failed: {cause_of(error)} See {logs}, then run the same command again."
                ) from error
