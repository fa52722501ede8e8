"""LZ76 as Kaspar and Schuster count it: matches may overlap, and an unfinished phrase counts."""

import math
from typing import Any

import numpy as np
from numba import prange

from qbet_cli.config.limits import MAX_STRING_BITS
from qbet_cli.errors import QbetError
from qbet_cli.kernels.jit import parallel, routine

_U32 = np.uint32
_TILE, _PIECE = 256, 2048  # strings at once in cache, and for a thread


@routine
def _phrases(words: np.ndarray, length: int, backward: bool, out: np.ndarray) -> None:
    """Add each string's number of phrases to `out`. Bit p is bit p % 32 of word p // 32.

    `ends` marks every earlier place where a copy of the current phrase ends. A new bit shifts
    the marks and keeps those on an equal bit; the phrase is complete when none is left. The
    innermost loops run over strings, without branches, and so are vectorised.
    """
    count, size = words.shape
    text, ends = np.zeros((size, _TILE), _U32), np.zeros((size, _TILE), _U32)
    flags = np.zeros((5, _TILE), _U32)
    fresh, flip, carry, alive, phrases = flags[0], flags[1], flags[2], flags[3], flags[4]
    for start in range(0, count, _TILE):
        n = min(_TILE, count - start)
        for w in range(size):
            for t in range(n):
                text[w, t] = words[start + t, w]
        fresh[:], phrases[:] = 0xFFFFFFFF, 1
        for step in range(1, length):
            p = length - 1 - step if backward else step
            row, place = text[p // 32], _U32(p % 32)
            for t in range(n):
                flip[t], carry[t], alive[t] = _U32((row[t] >> place) & _U32(1)) - _U32(1), 0, 0
            for k in range(size - p // 32 if backward else p // 32 + 1):
                w = size - 1 - k if backward else k
                low, high = (p + 1, length) if backward else (0, p)
                seen = _U32((1 << min(max(high - 32 * w, 0), 32)) - (1 << min(max(low - 32 * w, 0), 32)))
                bits, marks = text[w], ends[w]
                for t in range(n):
                    old = marks[t]
                    moved = _U32(old >> _U32(1)) if backward else _U32(old << _U32(1))
                    new = (moved | carry[t] | fresh[t]) & (bits[t] ^ flip[t]) & seen
                    carry[t] = _U32(old << _U32(31)) if backward else _U32(old >> _U32(31))
                    marks[t] = new
                    alive[t] |= new
            for t in range(n):
                phrases[t] += fresh[t] & _U32(1)
                fresh[t] = _U32(0) if alive[t] else _U32(0xFFFFFFFF)
        ends[:] = 0
        for t in range(n):
            out[start + t] += phrases[t]


@parallel
def _phrases_both_ways(words: np.ndarray, length: int, out: np.ndarray) -> None:
    for piece in prange(-(-len(words) // _PIECE)):
        start = np.int64(piece) * _PIECE
        for backward in (False, True):
            _phrases(words[start : start + _PIECE], length, backward, out[start : start + _PIECE])


def pack(bits: np.ndarray) -> np.ndarray:
    """Rows of bits as rows of bytes, the form in which truth tables are stored."""
    return np.packbits(bits, axis=-1, bitorder="little")


def words_of(packed: np.ndarray) -> np.ndarray:
    if packed.shape[1] % 4:
        packed = np.pad(packed, ((0, 0), (0, -packed.shape[1] % 4)))
    return np.ascontiguousarray(packed).view("<u4")


def is_constant(packed: np.ndarray, length: int) -> np.ndarray:
    words, ones = words_of(packed), words_of(pack(np.ones((1, length), bool)))
    constant = (words[:, 0] == 0) | (words[:, 0] == ones[0, 0])
    if words.shape[1] > 1:
        likely = words[constant]
        constant[constant] = (likely == 0).all(1) | (likely == ones).all(1)
    return constant


def complexities(packed: np.ndarray, length: int) -> np.ndarray:
    """log2(length) times the mean of the phrases read each way; log2(length) for a constant row."""
    words, phrases = words_of(packed), np.zeros(len(packed), np.int32)
    _phrases_both_ways(words, length, phrases)
    phrases -= 2 * is_constant(packed, length)  # A constant row has two phrases each way.
    return phrases * (math.log2(length) / 2)


def _digits(bits: Any) -> Any:
    """The same rows, with numbers in place of text. Space around a string is dropped."""
    if isinstance(bits, bytes):
        bits = bits.decode(errors="replace")
    if isinstance(bits, str):
        text = bits.strip()
        others = sorted(set(text) - {"0", "1"})
        if others:
            raise QbetError(f"lz_complexity takes strings of 0 and 1, and one has {others[0]!r}.")
        return int(text) if len(text) == 1 else [int(each) for each in text]
    return [_digits(each) for each in bits] if isinstance(bits, list | tuple | np.ndarray) else bits


def _array_of(bits: Any) -> np.ndarray:
    try:
        array = np.asarray(bits)
        is_text = array.dtype.kind in "USO"  # text, bytes or Python's objects
        return np.array(_digits(array.tolist())) if is_text else array
    except QbetError:
        raise
    except ValueError as error:
        raise QbetError("lz_complexity takes rows of equal length. Call it once for each of unequal rows.") from error


def lz_complexity(bits: Any) -> Any:
    """The complexity of a bit string such as "0110" or a row of bits, or of each in a list or an array of them."""
    array = _array_of(bits)
    if array.ndim not in (1, 2) or not 2 <= array.shape[-1] <= MAX_STRING_BITS:
        raise QbetError(f"lz_complexity takes a string, a row or rows of 2 to {MAX_STRING_BITS:,} bits.")
    if array.dtype != bool and not ((array == 0) | (array == 1)).all():
        raise QbetError("lz_complexity takes only the bits 0 and 1. Threshold other values first.")
    values = complexities(pack(np.atleast_2d(array).astype(bool, copy=False)), array.shape[-1])
    return float(values[0]) if array.ndim == 1 else values
