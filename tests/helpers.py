import hashlib
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from qbet_cli.kernels.stream import Stream
from qbet_cli.models.weights import initialise
from qbet_cli.study.request import Request

ROOT = Path(__file__).parents[1]
ENCODER_VARIANTS = ["classical", "canonical", "v1", "v2", "v3", "v4"]
GAN_VARIANTS = ["gan_canonical", "gan_v1", "gan_v2", "gan_v3"]
MOLECULES = ["".join(parts) for parts in product(["C", "CC", "N", "OC", "FC"], ["C", "C(C)", "C(=O)", "C1CC1"], "CNO")]
_REQUEST = Request.parse([], False)


def point(line=""):
    return Request(Request.parse(line.split(), False).axes, _composed=_REQUEST._composed).points()[0]


def drawn(module, members=1):
    initialise(module, Stream(0, range(members)))
    return module


def table(name, task="digits", folder="outputs"):
    return pd.read_csv(Path(folder, task, f"{name}.csv"), dtype={"id": str, "config": str})


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def write_molecules(path="molecules.smi", molecules=MOLECULES):
    Path(path).write_text("\n".join(molecules) + "\n")
    return str(path)


def cifar_batches(size=8):
    """Made-up records in CIFAR-10's layout: a label, then 3072 pixels."""
    random = np.random.default_rng(0)
    names = [*(f"data_batch_{i}" for i in range(1, 6)), "test_batch"]
    return {
        name: np.c_[random.integers(10, size=size), random.integers(256, size=(size, 3072))].astype("u1")
        for name in names
    }


def write_cifar(folder="cifar-10-batches-bin"):
    Path(folder).mkdir(parents=True)
    for name, records in cifar_batches().items():
        Path(folder, f"{name}.bin").write_bytes(records.tobytes())
    return Path(folder)
