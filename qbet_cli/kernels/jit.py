"""How kernels are compiled."""

import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import event

Kernel = Callable[..., Any]

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_EDITION = hashlib.sha256(_SOURCES).hexdigest()[:8]


class _Announcer(event.Listener):
    """Says once why a command pauses. Loading a kernel from Numba's cache is no such event."""

    said = False

    def on_start(self, compiling: Any) -> None:
        if not self.said and compiling.data["dispatcher"].py_func.__qualname__.endswith(_EDITION):
            self.said = True
            logging.getLogger("qbet").warning("Compiling kernels, once for this install. It can take half a minute.")

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


def _compile(function: Kernel, **options: Any) -> Kernel:
    # Numba names a cache file after its function, and watches only that function's own file. Kernels
    # inline each other across files, so the name also says which edition of this folder it is.
    function.__qualname__ += f"_{_EDITION}"
    try:
        return numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function)
    except RuntimeError:  # Numba found no writable folder for its cache.
        return numba.njit(nogil=True, error_model="numpy", **options)(function)


def routine(function: Kernel) -> Kernel:
    """Compile a function that runs on one thread."""
    return _compile(function, _nrt=True)


def leaf(function: Kernel) -> Kernel:
    """Compile a function that allocates nothing, and so need not count references to its arrays."""
    return _compile(function, _nrt=False)


def parallel(function: Kernel) -> Kernel:
    """Compile a function whose `prange` loop, and nothing else, is shared among threads."""
    others = ("comprehension", "reduction", "inplace_binop", "setitem", "numpy", "stencil", "fusion")
    return _compile(function, parallel={"prange": True} | dict.fromkeys(others, False))


def inlined(function: Kernel) -> Kernel:
    """Compile a small function that LLVM places inside its callers."""
    return numba.njit(error_model="numpy", forceinline=True, _nrt=False)(function)
