"""Kernels that pick numbers, mostly into tiles. They have no gradient."""

import numpy as np
from numba import prange

from qbet_cli.kernels.jit import parallel
from qbet_cli.kernels.simd import LANES, if_less, load, scalar, store
from qbet_cli.kernels.tiles import Flat


@parallel
def images(source: np.ndarray, rows: np.ndarray, flipped: np.ndarray, width: int, out: np.ndarray) -> None:
    """out[i] is source[rows[i]], with each line of `width` pixels reversed if flipped[i]."""
    for i in prange(len(rows)):
        image, to = source[rows[i]], out[i]
        if flipped[i]:
            for start in range(0, len(image), width):
                for j in range(width):
                    to[np.uint64(start + j)] = scalar(image, start + width - 1 - j)
        else:
            for j in range(len(image)):
                to[j] = image[j]


@parallel
def patches(images: np.ndarray, places: np.ndarray, out: Flat) -> None:
    """An image's tokens are its pixels at `places`. There are 16 images to a group."""
    size = len(places)
    for group in prange(len(images) // LANES):
        for start in range(0, size, 256):  # A stretch of the output stays in cache while its lanes fill.
            for lane in range(LANES):
                image = np.int64(group) * LANES + lane
                to = np.int64(group) * size * LANES + lane
                for i in range(start, min(start + 256, size)):
                    out[np.uint64(to + i * LANES)] = scalar(images, image * size + scalar(places, i))


@parallel
def choose(table: Flat, bits: Flat, out: Flat, members: int, groups: int, tokens: int, n: int) -> None:
    """Give token t of each sample the folded table's sample 2t or 2t + 1, as its bit says."""
    table_groups = -(-2 * tokens // LANES)
    for job in prange(members * groups):
        member, group = divmod(np.int64(job), groups)
        for t in range(tokens):
            bit = load(bits, group * tokens + t)
            at = (member * table_groups + 2 * t // LANES) * n * LANES + 2 * t % LANES
            to = (np.int64(job) * tokens + t) * n
            for f in range(n):
                zero, one = scalar(table, at + f * LANES), scalar(table, at + f * LANES + 1)
                store(out, to + f, if_less(bit, 0.5, zero, one))
