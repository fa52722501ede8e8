"""Screen hybrid quantum-classical networks at initialisation. The exports load on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qbet_cli.complexity.lz76 import lz_complexity
    from qbet_cli.screening.custom import screen
    from qbet_cli.store.tables import load_results
    from qbet_cli.training.trained import load_model

__all__ = ["load_model", "load_results", "lz_complexity", "screen"]

_HOMES = {
    "load_model": "training.trained",
    "load_results": "store.tables",
    "lz_complexity": "complexity.lz76",
    "screen": "screening.custom",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
