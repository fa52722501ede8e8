"""Data sets A, B and C."""

import numpy as np

from qbet_cli.errors import QbetError
from qbet_cli.tasks.dataset import Dataset
from qbet_cli.tasks.xor import PLANE, Options

CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


def grid(side: int) -> np.ndarray:
    """Points over the plane, row by row from the bottom."""
    axis = np.linspace(*PLANE, side, dtype=np.float32)
    return np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2)


def load(options: Options, path: str | None) -> Dataset:
    if path:
        raise QbetError("task=xor makes its own data and takes no data=. Choose with dataset=A, B or C.")
    generator = np.random.default_rng(options.data_seed)
    points = sides = CORNERS
    if options.per_cluster and options.sigma is not None:
        sides = np.repeat(CORNERS, options.per_cluster, 0)
        points = generator.normal(sides, options.sigma)
    elif options.points and options.threshold:
        points = generator.uniform(size=(options.points, 2))
        sides = points > options.threshold
    train = test = np.arange(len(points))
    if options.test_share:
        order = np.random.default_rng(options.data_seed).permutation(len(points))
        train, test = np.split(order, [len(points) - max(1, round(len(points) * options.test_share))])
    labels = sides[:, 0] ^ sides[:, 1]
    arrays = {
        "train_points": points[train],
        "train_labels": labels[train],
        "test_points": points[test],
        "test_labels": labels[test],
    }
    arrays = {name: array.astype(np.float32) for name, array in arrays.items()}
    return Dataset(arrays, {}, kept=arrays)
