"""What a job is, and what a process needs from the command before it can run one."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self

import torch

from qbet_cli.config import plugins
from qbet_cli.config.folders import USER_FOLDER_VARIABLE, user_folder
from qbet_cli.models.machine import keep_freed_memory
from qbet_cli.store.results import Store
from qbet_cli.tasks.loading import forget_data


class Job(Protocol):
    @property
    def size(self) -> float: ...

    def __call__(self, store: Store, device: torch.device, advance: Callable[[float], None]) -> None: ...


class PortableJob(Job, Protocol):
    def computes_alike(self, store: Store) -> bool:
        """Whether this process would give what the command's own would.

        It might not, if the caller has changed a module in memory, or a file has been edited since.
        """


@dataclass(frozen=True)
class Surroundings:
    root: Path  # of the store
    config_folder: Path
    functions: dict[str, Callable[..., Any]]  # that were handed over in Python

    @classmethod
    def here(cls, store: Store) -> Self:
        return cls(store.root, user_folder(), dict(plugins.HANDED_OVER))

    def enter(self) -> None:
        """joblib keeps its processes from one command of a notebook to the next, so they must forget the last."""
        os.environ[USER_FOLDER_VARIABLE] = str(self.config_folder)
        plugins.HANDED_OVER.update(self.functions)
        plugins.forget_files()
        forget_data()
        keep_freed_memory()
