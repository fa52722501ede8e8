"""Which edition of the code is running: a digest of qbet's source, and the versions of its libraries."""

import hashlib
import platform
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from qbet_cli.config.specs import digest

_LIBRARIES = (
    "qbet", "torch", "numba", "numpy", "hydra-core", "rdkit", "scikit-learn",
    "pennylane", "qiskit", "qiskit-aer", "qiskit-ibm-runtime",
)  # fmt: skip

# Read before any model is imported. After a later edit, the next process then checks what this one made.
_SOURCE = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))))


@cache
def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


@cache
def edition() -> str:
    return digest([_SOURCE.hexdigest(), versions()])
