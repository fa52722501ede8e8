"""Tune each classifier preset on validation, and print its test accuracy beside the baselines', for each table.

Usage: python scripts/presets.py OUTPUT_FOLDER TABLE...
"""

import sys
from pathlib import Path

from qbet_cli import Study

PRESETS = ["reuploading", "dressed", "iqp", "circuit_centric"]
BASELINES = ["sklearn_mlp", "svm"]
RATES = [0.01, 0.05, 0.2]


def tuned_accuracy(study: Study, preset: str) -> float:
    """One seed chooses the size and the rate. Three seeds of that choice are tested."""
    runs = study.train(architecture=preset, multirun=True, lr=RATES, seeds=1)
    best = runs.sort_values(["val_accuracy", "val_loss"], ascending=[False, True]).iloc[0]
    chosen = study.train(architecture=preset, qubits=int(best.qubits), reps=int(best.reps), lr=float(best.lr))
    return float(chosen.test_accuracy.mean())


def main(output: str, tables: list[str]) -> None:
    print("| Table | " + " | ".join(PRESETS + BASELINES) + " |")
    for table in map(Path, tables):
        study = Study(Path(output, table.name), task="table", data=table)
        found = [tuned_accuracy(study, preset) for preset in PRESETS]
        found += [study.train(architecture=baseline).test_accuracy.mean() for baseline in BASELINES]
        print(f"| {table.name} | " + " | ".join(f"{each:.1f}" for each in found) + " |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
