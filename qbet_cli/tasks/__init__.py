"""One folder for each kind of task. This level is light; a kind's modules load when they are needed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType
from typing import Any

from qbet_cli.config.specs import Spec
from qbet_cli.errors import QbetError


@dataclass(frozen=True)
class Kind:
    """What the runner and the report know of a task.

    Its folder also holds `data.load(options, path)` and `learner.Learner`.
    """

    name: str
    architectures: tuple[str, ...]
    options: type[Spec]
    metrics: dict[str, str]  # column: title
    headline: str  # the held-out metric that a ranking is judged by
    select: str  # the metric that choices are made on; never a test metric
    lower_is_better: bool = False  # of `select`
    tiny: bool = False  # a step is so cheap that seeds are trained together on a CPU too
    # For each block, how many tokens are queries and how many are context, given options and depth.
    tokens: Callable[[Any, int], list[tuple[int, int]]] | None = None
    judged: bool = True  # the report sets the ranking against the trained results
    figures: str | None = None  # a module under `tasks` whose `draw(stored)` gives exhibits of its own
    figure_numbers: dict[str, str] = field(default_factory=dict)  # the paper's, for captions

    def module(self, name: str) -> ModuleType:
        return import_module(f"{__name__}.{self.name}.{name}")

    def merit(self, value: Any) -> Any:
        """A value of `select`, turned so that higher is better."""
        return -value if self.lower_is_better else value


def kind_of(name: str) -> Kind:
    try:
        return import_module(f"{__name__}.{name}").KIND
    except (ModuleNotFoundError, AttributeError) as error:
        raise QbetError(f"task.kind={name} is not a kind of task. Copy `kind` from a built-in task.") from error
