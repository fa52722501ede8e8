"""Launchers on a machine with made-up GPUs, and on a made-up Slurm without accounting."""

import os
import time
from pathlib import Path

import pytest
import torch
from submitit.core.core import Job
from submitit.slurm.slurm import SlurmJob

from qbet_cli.study.context import Context
from qbet_cli.study.listener import Listener
from qbet_cli.study.request import Request
from qbet_cli.study.slurm import QueueWatcher


def launcher(line):
    return Context(Request.parse(line.split(), False), Listener()).launch


@pytest.fixture
def gpus(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda device: "made-up")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


@pytest.fixture
def slurm(monkeypatch, tmp_path):
    """Returns a function that sets what one of Slurm's programs does."""
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")

    def write(program, script):
        path = tmp_path / "bin" / program
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    for program in ("sacct", "squeue", "srun", "scancel"):
        write(program, "exit 1")
    write("sbatch", "echo Submitted batch job 41")
    return write


def test_a_local_worker_sees_the_commands_gpus(gpus, monkeypatch):
    class Look:  # It is defined here so that it is sent to the worker whole.
        size = 1

        def __call__(self, store, device, advance):
            (store.root / "seen").write_text(os.environ["CUDA_VISIBLE_DEVICES"])

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,3")
    launcher("hydra/launcher=submitit_local device=cpu")([Look()], "Looking")
    assert Path("outputs/seen").read_text() == "5,3"


@pytest.mark.parametrize(("most", "shown"), [("null", ["0", "1"]), (1, ["0"]), (4, ["0", "1"]), (0, [])])
def test_gpus_per_node_bounds_the_local_workers_gpus(gpus, most, shown):
    found = launcher(f"hydra/launcher=submitit_local hydra.launcher.gpus_per_node={most}")
    assert (found.gpus, found.on_gpu) == (shown, bool(shown))
    assert found.workers == len(shown) or not shown


def test_other_launchers_keep_their_own_gpus(gpus):
    assert launcher("hydra/launcher=submitit_slurm hydra.launcher.gpus_per_node=1").gpus is None
    assert launcher("hydra/launcher=joblib").gpus is None


def test_a_killed_job_ends_the_command(qbet, slurm, monkeypatch):
    def sleep(seconds):
        assert time.monotonic() < deadline, "The command is still waiting."

    slurm("squeue", "echo 41_0 CANCELLED; echo 41_1 RUNNING")
    monkeypatch.setattr(Job, "_results_timeout_s", 0)
    monkeypatch.setattr(time, "sleep", sleep)
    usual, deadline = SlurmJob.watcher, time.monotonic() + 120
    line = "screen reps=1,2 trials=20 -m hydra/launcher=submitit_slurm workers=2 hydra.launcher.partition=night"
    assert "was killed" in qbet(line, 1)
    assert "#SBATCH --partition=night" in next(Path("outputs/logs").rglob("*.sh")).read_text()
    assert SlurmJob.watcher is usual


@pytest.mark.parametrize(
    ("first", "then", "has_ended"),
    [
        ("echo 41_0 PENDING", "echo 41_0 TIMEOUT", True),
        ("echo 41_0 RUNNING", "true", True),  # Slurm has forgotten it.
        ("echo 41_0 RUNNING", "echo 41_0 SUSPENDED", False),
        ("echo 41_0 RUNNING", "exit 1", False),  # Slurm does not answer.
        ("echo 41_0 RUNNING", '[ -n "$SQUEUE_PARTITION" ] || echo 41_0 RUNNING', False),
        ("echo 7 RUNNING", "echo 7 RUNNING", False),  # It is on another cluster.
    ],
)
def test_only_a_job_that_has_ended_counts_as_ended(slurm, monkeypatch, first, then, has_ended):
    monkeypatch.setenv("SQUEUE_PARTITION", "another")
    watcher = QueueWatcher()
    slurm("squeue", first)
    assert not watcher.is_done("41_0")
    slurm("squeue", then)
    watcher.update()
    assert watcher.is_done("41_0", mode="cache") == has_ended
