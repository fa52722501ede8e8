"""Whole jobs as users run them: through the command, and through Python."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import torch

from qbet_cli import Listener, Study

_SIX_RUNS = "train task=digits qsam=classical,v1 measurement=probs reps=2 init=xavier -m"
# A process's peak memory counts that of the one that started it, so a small one starts each command.
_LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run_command(command: str, folder: str) -> tuple[float, float]:
    """Its wall time, and the peak memory of its largest process in GB."""
    program = Path(sys.executable).with_name("qbet")
    printed = subprocess.check_output([sys.executable, "-c", _LAUNCHER, program, *command.split()], cwd=folder)
    seconds, kilobytes = map(float, printed.split())
    return seconds, kilobytes / 2**20


def commands() -> Iterator[str]:
    yield "| Command, in this order in an empty folder | Seconds | Peak GB |\n|---|---|---|"
    sweep = "screen task=cifar10 trials=1000 -m"
    listed = ["screen --help", sweep, sweep, f"{sweep} dry_run=true", _SIX_RUNS, _SIX_RUNS, "train task=xor -m"]
    listed += ["report task=digits", *(f"screen task=qm9_graph seed={i} trials={10 ** (4 + i)}" for i in range(3))]
    if torch.cuda.is_available():
        listed.append("screen task=cifar10 experiment=paper -m")
    with tempfile.TemporaryDirectory() as folder:
        for command in listed:
            yield "| `qbet {}` | {:.1f} | {:.2f} |".format(command, *run_command(command, folder))


def busy() -> Iterator[str]:
    """A lone run, with the threads that it chooses and with one."""
    yield "| One run, median seconds of three | Default | `threads=1` |\n|---|---|---|"
    command = "train task=digits patches=16 batch_size=128 epochs=60 seeds=1 force=true"
    for others in (0, 1):
        spinners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(others)]
        default, single = [], []
        try:
            with tempfile.TemporaryDirectory() as folder:
                for _ in range(3):
                    default.append(run_command(command, folder)[0])
                    single.append(run_command(f"{command} threads=1", folder)[0])
        finally:
            for spinner in spinners:
                spinner.kill()
        yield f"| {'Beside one busy process' if others else 'Alone'} | {median(default):.1f} | {median(single):.1f} |"


def _write_table(path: Path, rows: int) -> None:
    random = np.random.default_rng(rows)
    table = pd.DataFrame(random.normal(size=(rows, 12)).round(4)).add_prefix("x")
    table.assign(label=np.digitize(table.x0 * table.x1 + table.x2, [-0.5, 0.5])).to_csv(path, index=False)


def tables() -> Iterator[str]:
    yield "| Made-up table of 12 features and 3 classes | Rows | Command, s | Python, s |\n|---|---|---|---|"
    for rows in (500, 20_000):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "table.csv")
            _write_table(path, rows)
            study = Study(Path(folder, "python"), listener=Listener(), task="table")
            calls = {
                "screen ridge=true trials=1000 -m": (study.screen, {"ridge": True, "trials": 1000, "multirun": True}),
                "select": (study.select, {}),
                "predict": (study.predict, {}),
            }
            for command, (method, settings) in calls.items():
                seconds, began = run_command(f"{command} task=table data={path}", folder)[0], time.perf_counter()
                method(data=path, **settings)
                yield f"| `{command}` | {rows:,} | {seconds:.1f} | {time.perf_counter() - began:.1f} |"
