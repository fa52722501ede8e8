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
from submitit.core.utils import UncompletedJobError

from qbet_cli.config import plugins
from qbet_cli.config.folders import USER_FOLDER_VARIABLE, user_folder
from qbet_cli.config.settings import Settings
from qbet_cli.errors import QbetError, cause_of
from qbet_cli.models.machine import describe, device_for, keep_freed_memory, using_threads
from qbet_cli.store.results import Store
from qbet_cli.study.composing import composed, group_overrides, quoted
from qbet_cli.study.listener import Listener, counted
from qbet_cli.study.request import Request
from qbet_cli.study.slurm import watching_the_queue
from qbet_cli.tasks.loading import forget_data

_SLURM_WORKERS = 16
_GPU_VARIABLE = "CUDA_VISIBLE_DEVICES"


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
    config_folder: Path
    functions: dict[str, Callable[..., Any]]  # that were handed over in Python
    gpus: str | None  # the value of CUDA_VISIBLE_DEVICES, if the launcher's own is wrong

    def __call__(self, config: Any) -> None:
        if self.gpus is not None:  # CUDA reads it once, on its first use.
            os.environ[_GPU_VARIABLE] = self.gpus
        # joblib keeps its processes from one command of a notebook to the next.
        os.environ[USER_FOLDER_VARIABLE] = str(self.config_folder)
        plugins.HANDED_OVER.update(self.functions)
        plugins.forget_files()
        forget_data()
        keep_freed_memory()
        with using_threads(self.threads or int(os.environ.get("SLURM_CPUS_PER_TASK", 1))):
            for job in self.shares[config.worker]:
                job(Store(self.root), device_for(self.device, config.worker), lambda amount: None)


def _visible_gpus(most: int | None) -> list[str]:
    """The GPUs that this process sees, by the names that CUDA_VISIBLE_DEVICES has for them."""
    count, listed = torch.cuda.device_count(), os.environ.get(_GPU_VARIABLE)
    names = listed.split(",")[:count] if listed else [str(number) for number in range(count)]
    return names[:most]


class Launcher:
    def __init__(self, request: Request, settings: Settings, store: Store, listener: Listener) -> None:
        self.settings, self.store, self.listener = settings, store, listener
        choices = {group: values[0] for group, values in request.only(["task", "experiment"]).axes.items()}
        self.overrides = [*group_overrides(choices), *request.hydra]
        with composed(self.overrides) as config:
            self.name = config.hydra.runtime.choices["hydra/launcher"]
            asked = settings.workers or max(0, config.hydra.launcher.get("n_jobs", 0))
            most_gpus = config.hydra.launcher.get("gpus_per_node")
        self.remote = "slurm" in self.name
        # submitit_local shows its workers no GPU, or with gpus_per_node the machine's first ones, ours or not.
        self.gpus = _visible_gpus(most_gpus) if self.name == "submitit_local" else None
        if self.remote:
            self.device = f"slurm ({settings.device or 'any device'})"
            self.on_gpu, usual = "cuda" in (settings.device or ""), _SLURM_WORKERS
        else:
            device = device_for(settings.device or ("cpu" if self.gpus == [] else None))
            self.device, self.on_gpu, usual = describe(device), device.type == "cuda", joblib.cpu_count()
            if self.on_gpu:
                gpus = len(self.gpus) if self.gpus else torch.cuda.device_count()
                usual = 1 if ":" in (settings.device or "") else gpus
        self.workers = 1 if self.name == "basic" else asked or usual

    def __call__(self, jobs: Sequence[Job], title: str) -> None:
        if jobs and self.name == "basic":
            keep_freed_memory()
            total = sum(job.size for job in jobs)
            with using_threads(self.settings.threads), self.listener.progress(title, total) as advance:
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
        if self.name.startswith("submitit") and "${" in str(logs):  # Hydra fills in a launcher's settings twice.
            folder = str(logs / ".submitit" / "%j").replace("${", "\\${")
            overrides.append(f"hydra.launcher.submitit_folder={quoted(folder)}")
        workers = counted(len(shares), "worker")
        self.listener.note(f"{title}: {workers} through {self.name}. `qbet status` shows how far they are.")
        gpus = None if self.gpus is None else ",".join(self.gpus)
        worker = _Worker(
            self.store.root, shares, self.settings.device, threads, user_folder(), dict(plugins.HANDED_OVER), gpus
        )
        with composed([*self.overrides, *overrides]) as config, watching_the_queue():
            context = HydraContext(GlobalHydra.instance().config_loader(), Callbacks(config))
            try:
                launcher = Plugins.instance().instantiate_launcher(context, worker, config)
                for returned in launcher.launch([[f"+worker={i}"] for i in range(len(shares))], initial_job_idx=0):
                    returned.return_value  # noqa: B018  It raises what the worker raised.
            except (QbetError, OSError):
                raise
            except UncompletedJobError as error:
                raise QbetError(
                    f"A worker of {self.name} was killed, or ran out of time or memory. See {logs}. "
                    "What was saved is kept: run the same command again to go on."
                ) from error
            except Exception as error:
                raise QbetError(
                    f"{self.name} failed: {cause_of(error)} See {logs}, then run the same command again."
                ) from error
