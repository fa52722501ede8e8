"""Running jobs: on this machine's cores, or through one of Hydra's launchers."""

import math
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import joblib
import torch
from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from submitit.core.utils import UncompletedJobError

from qbet_cli.config.settings import Settings
from qbet_cli.errors import QbetError, cause_of
from qbet_cli.models.machine import describe, device_for, free_memory, keep_freed_memory, using_threads
from qbet_cli.models.memory import own_memory
from qbet_cli.store.results import Store
from qbet_cli.study.composing import composed, group_overrides, quoted
from qbet_cli.study.crew.pool import Pool
from qbet_cli.study.crew.shifts import Crew
from qbet_cli.study.listener import Listener, counted
from qbet_cli.study.request import Request
from qbet_cli.study.slurm import watching_the_queue
from qbet_cli.study.workers import Job, PortableJob, Surroundings

_SLURM_WORKERS = 16
_GPU_VARIABLE = "CUDA_VISIBLE_DEVICES"


@dataclass(frozen=True)
class _Worker:
    """A launcher's task function. Hydra's job number says which share of the work is its own."""

    surroundings: Surroundings
    shares: Sequence[Sequence[Job]]
    device: str | None
    threads: int | None
    gpus: str | None  # the value of CUDA_VISIBLE_DEVICES, if the launcher's own is wrong

    def __call__(self, config: Any) -> None:
        if self.gpus is not None:  # CUDA reads it once, on its first use.
            os.environ[_GPU_VARIABLE] = self.gpus
        self.surroundings.enter()
        with using_threads(self.threads or int(os.environ.get("SLURM_CPUS_PER_TASK", 1))):
            for job in self.shares[config.worker]:
                job(Store(self.surroundings.root), device_for(self.device, config.worker), lambda amount: None)


def _visible_gpus(most: int | None) -> list[str]:
    """The GPUs that this process sees, by the names that CUDA_VISIBLE_DEVICES has for them."""
    count, listed = torch.cuda.device_count(), os.environ.get(_GPU_VARIABLE)
    names = listed.split(",")[:count] if listed else [str(number) for number in range(count)]
    return names[:most]


class Launcher:
    def __init__(self, request: Request, settings: Settings, store: Store, listener: Listener, pool: Pool) -> None:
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
        # PyTorch's own number of threads leaves out hyperthreads, and heeds OMP_NUM_THREADS.
        cores = min(joblib.cpu_count(), torch.get_num_threads())
        self.crew = Crew(pool, Surroundings.here(store), cores, settings.threads)
        self.side_by_side = self.workers  # the most training jobs that run at once
        if self.name == "basic" and not self.on_gpu:
            self.side_by_side = settings.workers or (1 if settings.threads else cores)
        else:
            pool.dismiss()

    @property
    def local_device(self) -> torch.device:
        """Where this process can try out what a worker will do."""
        return device_for(self.settings.device if self.on_gpu and not self.remote else "cpu")

    def free_memory(self) -> float:
        """On the workers' device. Of a cluster's nodes nothing is known."""
        return math.inf if self.remote else free_memory(self.local_device)

    def _that_fit(self, workers: int, memory: float) -> int:
        """This process is in memory already. Each other worker needs as much again, and its job's."""
        if self.remote or self.on_gpu or self.settings.workers or workers == 1:
            return workers
        return max(1, min(workers, int((self.free_memory() + own_memory()) // (own_memory() + memory))))

    def __call__(self, jobs: Sequence[Job], title: str) -> None:
        """For jobs that can each use all the cores."""
        if jobs and self.name == "basic":
            keep_freed_memory()
            total = sum(job.size for job in jobs)
            with using_threads(self.settings.threads), self.listener.progress(title, total) as advance:
                for job in jobs:
                    job(self.store, device_for(self.settings.device), advance)
        elif jobs:
            self._launch(jobs, title, self.workers)

    def apart(self, jobs: Sequence[PortableJob], title: str, memory: float) -> None:
        """For jobs that do best on a core each, and need up to `memory` bytes. The longest should come first."""
        if not jobs or (self.name == "basic" and self.on_gpu):
            self(jobs, title)
        elif self.name == "basic":
            keep_freed_memory()
            with self.listener.progress(title, sum(job.size for job in jobs)) as advance:
                self.crew.run(jobs, self.store, self._that_fit(self.side_by_side, memory), advance)
        else:
            self._launch(jobs, title, self._that_fit(self.workers, memory))

    def _launch(self, jobs: Sequence[Job], title: str, workers: int) -> None:
        shares: list[list[Job]] = [[] for _ in range(min(workers, len(jobs)))]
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
        started = counted(len(shares), "worker")
        self.listener.note(f"{title}: {started} through {self.name}. `qbet status` shows how far they are.")
        gpus = None if self.gpus is None else ",".join(self.gpus)
        worker = _Worker(Surroundings.here(self.store), shares, self.settings.device, threads, gpus)
        with composed([*self.overrides, *overrides]) as config, watching_the_queue():
            context = HydraContext(GlobalHydra.instance().config_loader(), Callbacks(config))
            try:
                launcher = Plugins.instance().instantiate_launcher(context, worker, config)
                for returned in launcher.launch([[f"+worker={i}"] for i in range(len(shares))], initial_job_idx=0):
                    returned.return_value  # noqa: B018  It raises what the worker raised.
            except QbetError, OSError:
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
