"""The counter-based random stream: a number depends only on seed, member, name and position."""

import hashlib
from collections.abc import Sequence
from functools import cache

import numpy as np
from numba import prange

from qbet_cli.kernels.jit import inlined, parallel

_U32, _U64 = np.uint32, np.uint64


@cache
def _name_key(name: str) -> np.uint64:
    return _U64(int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], "little"))


@inlined
def _mix64(z: np.uint64) -> np.uint64:
    """The SplitMix64 finaliser."""
    z = (z ^ (z >> _U64(30))) * _U64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> _U64(27))) * _U64(0x94D049BB133111EB)
    return z ^ (z >> _U64(31))


@inlined
def _mix32(z: np.uint32) -> np.uint32:
    """The MurmurHash3 finaliser."""
    z = _U32(_U32(z ^ (z >> _U32(16))) * _U32(0x85EBCA6B))
    z = _U32(_U32(z ^ (z >> _U32(13))) * _U32(0xC2B2AE35))
    return _U32(z ^ (z >> _U32(16)))


@inlined
def _fill_one(keys: np.ndarray, name: np.uint64, low: np.float32, span: np.float32, row: np.ndarray) -> None:
    key = _mix64(_mix64(_mix64(name) + keys[0]) + keys[1])
    first, second = _U32(key), _U32(key >> _U64(32))
    for i in range(row.size):
        bits = _mix32(_U32(_mix32(_U32(_U32(i) + first)) ^ second))
        # 23 bits and a half: exact in float32, and never 0 or 1.
        unit = (np.float32(np.int32(bits >> _U32(9))) + np.float32(0.5)) * np.float32(2.0**-23)
        row[i] = low + span * unit


@parallel
def _fill(keys: np.ndarray, name: np.uint64, low: np.float32, span: np.float32, out: np.ndarray) -> None:
    if len(keys) == 1:  # Threads that are woken for nothing spin, on cores that other work could use.
        _fill_one(keys[0], name, low, span, out[0])
        return
    for member in prange(len(keys)):
        _fill_one(keys[member], name, low, span, out[member])


class Stream:
    """Random numbers for several members, each named by a seed and a count (a trial or a step)."""

    def __init__(self, seeds: int | Sequence[int], counts: int | Sequence[int] | np.ndarray = 0) -> None:
        columns = np.broadcast_arrays(np.atleast_1d(seeds), np.atleast_1d(counts))
        self.keys = np.stack(columns, 1).astype(_U64)

    def __len__(self) -> int:
        return len(self.keys)

    def uniform(self, name: str, shape: Sequence[int], low: float = 0.0, high: float = 1.0) -> np.ndarray:
        out = np.empty((len(self), *shape), np.float32)
        _fill(self.keys, _name_key(name), np.float32(low), np.float32(high - low), out.reshape(len(self), -1))
        return out

    def normal(self, name: str, shape: Sequence[int]) -> np.ndarray:
        """Standard normal numbers, by the Box-Muller transform."""
        pairs = self.uniform(name, (2, *shape))
        return np.sqrt(-2 * np.log(pairs[:, 0])) * np.cos(np.float32(2 * np.pi) * pairs[:, 1])

    def words(self, name: str) -> list[int]:
        """A 32-bit seed for each member. Under one seed, no two counts get the same."""
        offsets = {seed: _name_key(f"{name} {seed}") for seed in set(self.keys[:, 0].tolist())}
        return [(int(offsets[seed]) + count * 0x9E3779B1) % 2**32 for seed, count in self.keys.tolist()]

    def generators(self, name: str) -> list[np.random.Generator]:
        """A NumPy generator for each member, for shuffles and shots."""
        return [np.random.default_rng([int(_name_key(name)), *map(int, key)]) for key in self.keys]
