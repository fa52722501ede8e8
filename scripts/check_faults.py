"""Kill screening and training at random moments, and run commands side by side.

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
    """Kill it so long after it has said what is stored. Returns whether it was still running."""
    with start(command, folder) as process:
        assert process.stdout
        next((line for line in process.stdout if " stored, " in line), None)
        time.sleep(seconds)
        running = process.poll() is None
        process.kill()
    return running


def compare(expected: Path, found: Path) -> int:
    """Returns how many trained models were compared."""
    for name in ("screen.csv", "train.csv"):
        tables = (
            pd.read_csv(each / "digits" / name).drop(columns="seconds", errors="ignore") for each in (expected, found)
        )
        pd.testing.assert_frame_equal(*tables, check_exact=True)
    paths = [path for name in ("weights", "arrays") for path in expected.glob(f"digits/train/*/{name}.npz")]
    for path in paths:
        np.testing.assert_equal(dict(np.load(found / path.relative_to(expected))), dict(np.load(path)))
    return len(paths) // 2


def main(kills: int, seed: int) -> None:
    chance, each = random.Random(seed), kills // 2
    # No scikit-learn baseline is trained, since skops writes other bytes for the same model each time.
    # The work grows with the kills, so that there is some left for the last of them.
    commands = [
        f"screen qsam=classical,v1 reps=2 init=xavier trials={700 * each} -m",
        f"train top_k=1 controls=0 seeds=2 baselines= batch_size=128 dropout=0.1 epochs={max(2, each)}",
    ]
    with tempfile.TemporaryDirectory() as scratch:
        calm, killed, shared = (Path(scratch, name) for name in ("calm", "killed", "shared"))
        hits = 0
        for command in commands:
            finish(start(command, calm))
            hits += sum(kill_at_work(command, killed, chance.uniform(0.05, 0.8)) for _ in range(each))
            finish(start(command, killed))
            for process in [start(command, shared), start(command, shared)]:
                finish(process)
        print(
            f"After {hits} kills: screen.csv, train.csv and {compare(calm, killed)} models equal an undisturbed run's."
        )
        print(f"After two commands at once: screen.csv, train.csv and {compare(calm, shared)} models equal it too.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
