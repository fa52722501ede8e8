"""Choosing the device and the number of threads."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import numba
import torch

from qbet_cli.errors import QbetError


def device_for(name: str | None, worker: int = 0) -> torch.device:
    """A GPU if there is one. Without a GPU's number, workers take the GPUs in turn."""
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
    except RuntimeError as error:
        raise QbetError(f"device={name} is not a device. Use cpu, cuda or cuda:N.") from error
    if device.type == "cpu":
        return device
    gpus = torch.cuda.device_count()
    if device.type != "cuda" or (device.index or 0) >= gpus:
        raise QbetError(f"device={name} is not available: PyTorch sees {gpus} CUDA GPUs. Use device=cpu.")
    return torch.device("cuda", worker % gpus) if device.index is None else device


def describe(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else f"cpu ({platform.machine()})"


def set_threads(threads: int) -> None:
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    torch.set_num_threads(threads)


@contextmanager
def using_threads(threads: int | None) -> Iterator[None]:
    """None leaves the number as it is. The caller's comes back afterwards."""
    if threads is None:
        yield
        return
    compiled, plain = numba.get_num_threads(), torch.get_num_threads()
    set_threads(threads)
    try:
        yield
    finally:
        numba.set_num_threads(compiled)
        torch.set_num_threads(plain)


def keep_freed_memory() -> None:
    """Have glibc reuse freed activations. By default they go back to the system, and fault in again each step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 2**29)
        libc.mallopt(mmap_threshold, 2**25)
