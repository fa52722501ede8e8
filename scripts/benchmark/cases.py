"""The work that every contender does: built-in configurations, on made-up data of the real shapes."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch

from qbet_cli.study.points import Point
from qbet_cli.study.request import Request
from qbet_cli.tasks import kind_of
from qbet_cli.tasks.dataset import Dataset
from qbet_cli.tasks.learner import learner_class

_TRANSFORMER = ["classical", "canonical", "v1 measurement=probs", "v2 measurement=probs"]
_TRANSFORMER += ["v3 measurement=paulis", "v4 measurement=paulis"]
VARIANTS = {
    "cifar10": [f"qsam={each}" for each in _TRANSFORMER],
    "qm9_smiles": [f"qsam={each}" for each in _TRANSFORMER],
    "qm9_graph": [f"qsam={each}" for each in ("classical", "gan_canonical", "gan_v1", "gan_v2", "gan_v3")],
    "xor": [f"architecture={each}" for each in ("logistic", "mlp", "vqc")],
}


class Work(NamedTuple):
    """`run` does `units` trials or steps. `check` gives outputs for the weights that all contenders share."""

    run: Callable[[], Any]
    units: int
    check: Callable[[], np.ndarray]


def point_of(task: str, overrides: str) -> Point:
    return Request.parse([f"task={task}", *overrides.split()], False).points()[0]


def _data(point: Point) -> Dataset:
    random, kind = np.random.default_rng(0), point.settings.task.kind
    if point.settings.data:
        return kind_of(kind).module("data").load(point.options, point.settings.data)
    if kind == "images":
        arrays = {"train_images": random.integers(256, size=(8192, 3, 32, 32), dtype=np.uint8)}
        arrays["train_labels"] = random.integers(10, size=8192)
        return Dataset(arrays, {"classes": [""] * 10, "shape": [3, 32, 32], "mean": [128.0] * 3, "std": [64.0] * 3})
    if kind == "smiles":
        rows = np.pad(random.integers(1, 31, size=(8192, 22), dtype=np.int16), ((0, 0), (1, 1)))
        return Dataset({"train": rows}, {"vocabulary": [""] * 31, "positions": 23})
    if kind == "graphs":
        bonds = np.triu(random.integers(4, size=(8192, 9, 9), dtype=np.uint8), 1)
        arrays = {"atoms": random.integers(6, size=(8192, 9), dtype=np.uint8), "bonds": bonds + bonds.mT}
        return Dataset(arrays, {"elements": [0, 1, 6, 7, 8, 9], "nodes": 9})
    return kind_of(kind).module("data").load(point.options, None)


def learner_of(point: Point, device: torch.device, members: int | None = None) -> Any:
    """One seed, or five together for XOR, as `qbet train` does on a CPU."""
    kind = kind_of(point.settings.task.kind)
    first = point.runs("")[0]
    runs = [first.but(seed=seed) for seed in range(members or (5 if kind.tiny else 1))]
    return learner_class(first)(runs, _data(point), device)


def check_input(learner: Any) -> torch.Tensor:
    """A small batch for the network, without the axis of members."""
    if learner.runs[0].kind == "graphs":
        return torch.arange(16 * 5 * learner.runs[0].model.width).sin().view(16, 5, -1).to(learner.device)
    rows = next(iter(learner.data.values()))[:16]
    return rows[:, :-1].long() if learner.runs[0].kind == "smiles" else rows


def timed(run: Callable[[], Any], seconds: float) -> float:
    """The median time of a call, over at least one call and about `seconds`."""
    times: list[float] = []
    while sum(times) < seconds:
        began = time.perf_counter()
        run()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - began)
    return float(np.median(times))
