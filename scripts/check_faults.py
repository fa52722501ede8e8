"""Kill screening, training and selection at random moments, and run commands side by side.

The final results must equal those of an undisturbed run, bit for bit.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

QBET = str(Path(sys.executable).with_name("qbet"))
# Saving often puts many of the kills in the middle of a write.
ENVIRONMENT = os.environ | {"QBET_SAVE_SECONDS": "0.03"}


def start(command: str, folder: Path) -> subprocess.Popen[str]:
    arguments = [QBET, *command.split(), f"output_dir={folder}"]
    return subprocess.Popen(arguments, env=ENVIRONMENT, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


def finish(process: subprocess.Popen[str]) -> None:
    output = process.communicate()[0]
    if process.returncode or "is damaged" in output:
        raise SystemExit(f"{process.args} ended with {process.returncode}:\n{output}")


def kill_at_work(command: str, folder: Path, seconds: float) -> bool:
    """Kill it so long after it has said what it will do. Returns whether it was still running."""
    with start(command, folder) as process:
        assert process.stdout
        next((line for line in process.stdout if " stored, " in line or "It will take" in line), None)
        time.sleep(seconds)
        running = process.poll() is None
        process.kill()
    return running


def compare(expected: Path, found: Path) -> int:
    """Returns how many trained models were compared."""
    for path in expected.glob("*/*.csv"):
        tables = [pd.read_csv(each) for each in (path, found / path.relative_to(expected))]
        pd.testing.assert_frame_equal(
            *(each.drop(columns="seconds", errors="ignore") for each in tables), check_exact=True
        )
    paths = [path for name in ("weights", "arrays") for path in expected.glob(f"*/train/*/{name}.npz")]
    for path in paths:
        ours, theirs = dict(np.load(found / path.relative_to(expected))), dict(np.load(path))
        for arrays in (ours, theirs):
            arrays.pop("skops", None)  # It has other bytes for the same model each time. The predictions are compared.
        np.testing.assert_equal(ours, theirs)
    return len(paths) // 2


def commands_for(task: str, kills: int) -> list[str]:
    """The work grows with the kills of each command, so that there is some left for the last of them."""
    if task == "table":
        space = "architecture=dressed qubits=2,4 reps=1,2"
        return [f"select task=table {space} baselines=logistic_regression seeds=2 budget=0.9 epochs={10 * kills}"]
    return [
        f"screen qsam=classical,v1 reps=2 init=xavier trials={700 * kills} -m",
        f"train top_k=1 controls=0 ridge_k=0 seeds=2 baselines= batch_size=128 dropout=0.1 epochs={max(2, kills)}",
    ]


def main(kills: int, seed: int, tasks: list[str]) -> None:
    chance, each = random.Random(seed), kills // sum(len(commands_for(task, 1)) for task in tasks)
    with tempfile.TemporaryDirectory() as scratch:
        calm, killed, shared = (Path(scratch, name) for name in ("calm", "killed", "shared"))
        hits = 0
        for command in (command for task in tasks for command in commands_for(task, each)):
            finish(start(command, calm))
            hits += sum(kill_at_work(command, killed, chance.uniform(0.05, 1.5)) for _ in range(each))
            finish(start(command, killed))
            for process in [start(command, shared), start(command, shared)]:
                finish(process)
        print(f"After {hits} kills: the CSV files and {compare(calm, killed)} models equal an undisturbed run's.")
        print(f"After two commands at once: the CSV files and {compare(calm, shared)} models equal it too.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=51)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tasks", nargs="+", choices=["digits", "table"], default=["digits", "table"])
    main(**vars(parser.parse_args()))
