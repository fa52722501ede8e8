"""Choosing the device and the number of threads."""

import ctypes
import platform
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager

import numba
import torch

from qbet_cli.errors import QbetError
from qbet_cli.models.memory import free_main_memory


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


def free_memory(device: torch.device) -> float:
    """In bytes."""
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0] + torch.cuda.memory_reserved(device)
    return free_main_memory()


def set_kernel_threads(threads: int) -> None:
    """The compiled kernels give the same bits on any number."""
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))


@contextmanager
def pytorch_threads(threads: int) -> Iterator[None]:
    """For PyTorch's own products, convolutions and sums, whose rounding depends on how threads share them."""
    earlier = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(earlier)


@contextmanager
def using_threads(threads: int | None) -> Iterator[None]:
    """Of both kinds. None leaves the numbers as they are. The caller's come back afterwards."""
    if threads is None:
        yield
        return
    earlier = numba.get_num_threads()
    set_kernel_threads(threads)
    try:
        with pytorch_threads(threads):
            yield
    finally:
        numba.set_num_threads(earlier)


def repeatable_convolutions() -> AbstractContextManager[None]:
    """By default a GPU's convolutions round to 10 bits, and may sum their gradients in any order."""
    return torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)


def both[T](first: Callable[[], T], second: Callable[[], T], device: torch.device) -> tuple[T, T]:
    """Two independent pieces of plain PyTorch. They run at once if this job has a second core, with the same bits."""
    if device.type != "cpu" or numba.get_num_threads() == 1:
        return first(), second()
    with ThreadPoolExecutor(1, initializer=torch.set_num_threads, initargs=(torch.get_num_threads(),)) as pool:
        pending = pool.submit(second)
        return first(), pending.result()


def keep_freed_memory() -> None:
    """Have glibc reuse freed activations. By default they go back to the system, and fault in again each step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 2**29)
        libc.mallopt(mmap_threshold, 2**25)
