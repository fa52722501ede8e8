"""Runs on several cores at once, and the threads of each."""

import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pandas as pd
import pytest
import torch
from helpers import table
from studies import contents

from qbet_cli.errors import QbetError
from qbet_cli.store.results import Store
from qbet_cli.study.crew import pace, shifts
from qbet_cli.study.crew.pool import Pool
from qbet_cli.study.workers import Surroundings

SCRIPT = """
import os, time, torch
import sizes
from qbet_cli import Study
from qbet_cli.study.crew import shifts

print("the script has started")
shifts._PATIENCE, sizes.HIDDEN, main = 0, HIDDEN, os.getpid()

def make(shape, classes):
    open("makers", "a").write(f"{os.getpid()}\\n")
    return sizes.network(classes)

take = shifts._Shift.take

def after_the_helper(shift):
    deadline = time.monotonic() + 100
    while WAITS and shifts.threading.current_thread() is shifts.threading.main_thread() and time.monotonic() < deadline:
        if len(set(open("makers").read().split())) > 1:
            break
        time.sleep(0.1)
    return take(shift)

shifts._Shift.take = after_the_helper
for workers in (1, 2):
    WAITS = workers == 2
    Study(f"with{workers}").train(architecture=make, epochs=1, batch_size=256, seeds=3, workers=workers)
"""
SIZES = """
from torch import nn

HIDDEN = 8

def network(classes):
    return nn.Sequential(nn.Flatten(), nn.Linear(64, HIDDEN), nn.Tanh(), nn.Linear(HIDDEN, classes))
"""


@pytest.mark.parametrize("hidden", [8, 5], ids=["as on disk", "changed in memory"])
def test_a_script_without_a_main_guard_gets_one_workers_results(hidden):
    Path("sizes.py").write_text(SIZES)
    Path("script.py").write_text(textwrap.dedent(SCRIPT).replace("= 0, HIDDEN,", f"= 0, {hidden},"))
    output = subprocess.check_output([sys.executable, "script.py"], text=True)
    assert output.count("the script has started") == 1
    assert len(set(Path("makers").read_text().split())) == 2
    pd.testing.assert_frame_equal(*(table("train", folder=each).drop(columns="seconds") for each in ("with1", "with2")))
    assert contents("with1", "weights.npz") == contents("with2", "weights.npz")
    assert set(table("train", folder="with2").parameters) == {75 * hidden + 10}


EARLY = """
import sys, joblib, psutil
from qbet_cli.commands.main import main
from qbet_cli.models import memory
from qbet_cli.study.crew import pool

class Counted(pool.Helper):
    def __init__(self):
        print("a helper starts", "after" if "torch" in sys.modules else "before", "PyTorch")
        super().__init__()

joblib.cpu_count = psutil.cpu_count = lambda **how: 8
pool.Helper, memory.free_main_memory = Counted, lambda: 4.1e9
sys.exit(main(sys.argv[1:]))
"""


def test_as_many_helpers_as_memory_spares_start_before_pytorch_loads(qbet, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    line = "train task=digits qsam=classical width=8 epochs=1 seeds=3"
    command = [sys.executable, "-c", EARLY, *line.split()]
    printed = subprocess.check_output(command, text=True, stderr=subprocess.STDOUT)
    assert printed.count("a helper starts before PyTorch") == 1
    assert "Warning" not in printed
    assert "a helper starts" not in subprocess.check_output(command, text=True)  # Now all is stored.
    qbet(f"{line} output_dir=alone")
    assert contents("outputs", "weights.npz") == contents("alone", "weights.npz")


@pytest.mark.parametrize(
    ("settings", "workers"), [("", [3]), ("workers=2", [2]), ("threads=1", [1]), ("dry_run=true", [])]
)
def test_the_early_start_heeds_the_settings(qbet, monkeypatch, settings, workers):
    asked = []
    monkeypatch.setattr(Pool, "start_early", lambda self, count: asked.append(count))
    qbet(f"train task=digits qsam=classical width=8 epochs=1 seeds=3 {settings}")
    assert asked == workers


def test_a_helpers_progress_and_death_reach_the_command(monkeypatch):
    class Job:  # It is defined here so that it is sent to the helper whole.
        size, main = 1, os.getpid()

        def computes_alike(self, store):
            return True

        def __call__(self, store, device, advance):
            deadline = time.monotonic() + 100
            while os.getpid() == self.main and time.monotonic() < deadline:
                advance(0)
                time.sleep(0.05)
            time.sleep(0.3)
            advance(0.5)
            if os.getpid() != self.main:
                os.kill(os.getpid(), 9)

    monkeypatch.setattr(shifts, "_PATIENCE", 0)
    store, amounts, threads = Store("outputs"), [], torch.get_num_threads()
    with pytest.raises(QbetError, match="A worker was killed"):
        shifts.Crew(Pool(), Surroundings.here(store), 2, None).run([Job(), Job()], store, 2, amounts.append)
    assert sum(amounts) == 0.5
    assert torch.get_num_threads() == threads


@pytest.mark.parametrize(
    ("speeds", "seconds", "best"),
    [
        ({1: 10, 2: 18, 4: 30, 8: 45}, 120, 8),
        ({1: 10, 2: 18, 4: 25, 8: 12}, 120, 4),
        ({1: 10, 2: 4, 4: 2, 8: 1}, 120, 1),
        ({1: 100, 2: 40}, 10, 1),
    ],
)
def test_a_job_settles_on_the_threads_that_help(monkeypatch, speeds, seconds, best):
    now, used = [1.0], []
    monkeypatch.setattr(pace.time, "monotonic", lambda: now[0])
    monkeypatch.setattr(pace, "set_kernel_threads", lambda threads: None)
    own = pace.Pace(adapts=True)
    with own.of_a_job(max(speeds)):
        while now[0] < 1 + seconds:
            now[0] += 0.1 / speeds[own.using]
            own.advance(1, max(speeds))
            used.append(own.using)
    assert len(used) > 0.95 * 10 * seconds * speeds[best]
    assert own.best == best


@pytest.mark.parametrize(
    "model",
    [
        "task=digits architecture=cnn",
        "task=qm9_graph data=molecules.smi epoch_steps=2 samples=20 validation_samples=20 batch_size=32",
    ],
)
def test_plain_pytorch_gives_the_same_weights_on_any_threads(qbet, model):
    Path("molecules.smi").write_text("\n".join("C" * length + end for length in range(1, 9) for end in "CNOF"))
    for threads in (1, 2, 16):
        qbet(f"train {model} epochs=1 seeds=1 threads={threads} output_dir=on{threads}")
    assert contents("on1", "weights.npz") == contents("on2", "weights.npz") == contents("on16", "weights.npz")


def test_shots_fall_the_same_on_any_threads(qbet):
    for threads in (1, 2):
        qbet(f"train task=xor dataset=A shots=64 epochs=3 seeds=3 threads={threads} output_dir=on{threads}")
    assert len(contents("on1", "weights.npz")) == 3
    assert contents("on1", "weights.npz") == contents("on2", "weights.npz")
