"""Screen hybrid quantum-classical networks at initialisation. The exports load on first use."""

from typing import TYPE_CHECKING

from qbet_cli.lazy import exports

if TYPE_CHECKING:
    from qbet_cli.complexity.lz76 import lz_complexity
    from qbet_cli.screening.modules import screen
    from qbet_cli.store.tables import load_results
    from qbet_cli.study.api import Study
    from qbet_cli.study.exporting import load_model
    from qbet_cli.study.listener import Listener

__all__ = ["Listener", "Study", "load_model", "load_results", "lz_complexity", "screen"]

__getattr__ = exports(
    __name__,
    Listener="study.listener",
    Study="study.api",
    load_model="study.exporting",
    load_results="store.tables",
    lz_complexity="complexity.lz76",
    screen="screening.modules",
)
