"""Inputs that a trained classifier is to label. A kind's `predicting.batches(path, facts, note)` yields them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Unlabelled(NamedTuple):
    noun: str  # what the names are: rows, counted from 0, or files
    names: Sequence[int | str]
    inputs: np.ndarray  # prepared as in training
