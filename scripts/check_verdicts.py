"""How often `qbet select` says that one side is ahead: where neither is, and where one is by 10 points."""

import argparse
import re
import tempfile
from collections import Counter

import numpy as np

from qbet_cli import Listener, Study

# A small space, and one classical rival, whose chance of being right is known for both kinds of table.
SETTINGS = {"task": "table", "architecture": "reuploading", "qubits": 2, "reps": [2, 3], "trials": 10}


def verdict(features: np.ndarray, labels: np.ndarray, **settings: object) -> tuple[str, float]:
    """Of the best hybrid against the best classical model, and their measured gap."""
    with tempfile.TemporaryDirectory() as folder:
        answer = (
            Study(folder, listener=Listener()).select(data=(features, labels), **SETTINGS | settings).attrs["answer"]
        )
    sentence = next(each for each in answer if "the best classical model" in each)
    gap = re.search(r"([-+][\d.]+) points", sentence)
    assert gap
    return next(each for each in ("ahead", "behind", "equivalent", "cannot tell") if each in sentence), float(gap[1])


def on_noise(seed: int) -> tuple[str, float]:
    random = np.random.default_rng(seed)
    features, labels = random.normal(size=(300, 4)), random.integers(2, size=300)
    return verdict(features, labels, epochs=10, baselines=["majority", "logistic_regression", "svm"])


def with_a_gap(seed: int) -> tuple[str, float]:
    """The label is whether two features have one sign, 60 times in 100. No line does better than 50."""
    random = np.random.default_rng(seed)
    signs = random.choice([-1, 1], size=(5000, 2))
    labels = (signs[:, 0] == signs[:, 1]) == (random.random(5000) < 0.6)
    features = signs + 0.1 * random.normal(size=signs.shape)
    return verdict(features, labels.astype(int), epochs=10, batch_size=256, baselines="majority")


def main(noise: int, gaps: int) -> None:
    found = Counter(on_noise(seed)[0] for seed in range(noise))
    print(f"{noise} tables whose labels are noise: {dict(found)}")
    outcomes, sizes = zip(*(with_a_gap(seed) for seed in range(gaps)), strict=True)
    print(
        f"{gaps} tables with a gap of 10 on 1,000 test rows: {dict(Counter(outcomes))}; mean gap {np.mean(sizes):.1f}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--noise", type=int, default=40)
    parser.add_argument("--gaps", type=int, default=20)
    main(**vars(parser.parse_args()))
