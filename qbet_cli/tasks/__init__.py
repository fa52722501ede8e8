"""One folder for each kind of task. This level is light; a kind's modules load when they are needed."""

import math
from abc import abstractmethod
from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType
from typing import ClassVar

from qbet_cli.config.identity import Run
from qbet_cli.config.specs import InputSize, Spec, Values
from qbet_cli.errors import QbetError
from qbet_cli.store.rows import Goal


class TaskOptions(Spec):
    """A kind's own settings, and what follows from them before any training."""

    usage: ClassVar[str] = "qbet export"  # the command that puts a trained model to use
    chosen_on: ClassVar[str] = "validation"  # what its goal is, in a sentence
    fewest_epochs: ClassVar[int | None] = None  # under epochs=null, which is refused without this
    examples: ClassVar[str] = "train_labels"  # an array of its data that has a row for each training example
    inherited: ClassVar[tuple[str, ...]] = ()  # the options that training takes over from a sweep, with its data
    measuring: ClassVar[tuple[str, ...]] = ()  # the options on which runs must agree for their metrics to compare
    unhashed_at_default: ClassVar[tuple[str, ...]] = ()  # so that adding one of these moves no stored result

    def stored(self) -> Values:
        """As a run holds them."""
        fields = type(self).model_fields
        left_out = {name for name in self.unhashed_at_default if getattr(self, name) == fields[name].default}
        return self.model_dump(mode="json", exclude=left_out)

    @property
    @abstractmethod
    def metrics(self) -> dict[str, str]:
        """Those that tables show, with their titles."""

    @property
    @abstractmethod
    def goal(self) -> Goal: ...

    @property
    @abstractmethod
    def headline(self) -> str:
        """The held-out metric that a ranking is judged by."""

    @property
    def compared(self) -> str:
        """The held-out metric that two models are compared on."""
        return self.headline

    @property
    def downloads(self) -> bool:
        """Whether its data is downloaded when no `data=` is given."""
        return False

    def steps_an_epoch(self, examples: int, batch_size: int | None) -> int:
        return math.ceil(examples / (batch_size or examples))

    @abstractmethod
    def input_size(self, path: str | None) -> InputSize:
        """Of one sample of the data at `path`."""


@dataclass(frozen=True)
class Kind:
    """What the runner and the report know of a task.

    Its folder also holds `data.load(options, path)` and `learner.Learner`.
    """

    name: str
    problem: type  # what it asks of a network
    options: type[TaskOptions]
    tiny: bool = False  # a step is so cheap that seeds are trained together on a CPU too
    judged: bool = True  # the report sets the ranking against the trained results
    mixes_rates: bool = False  # runs that differ in their learning rate are trained together too
    labelled: bool = False  # its learner has a `labelled_sample`, for the ridge score
    predicts: bool = False  # its folder has a `predicting.batches`
    generates: bool = False  # its learner has a `sample`
    figures: str | None = None  # a module under `tasks` whose `draw(stored)` gives exhibits of its own
    figure_numbers: dict[str, str] = field(default_factory=dict)  # the paper's, for captions

    def module(self, name: str) -> ModuleType:
        return import_module(f"{__name__}.{self.name}.{name}")


def kind_of(name: str) -> Kind:
    try:
        return import_module(f"{__name__}.{name}").KIND
    except (ModuleNotFoundError, AttributeError) as error:
        raise QbetError(f"task.kind={name} is not a kind of task. Copy `kind` from a built-in task.") from error


def options_of_run(run: Run) -> TaskOptions:
    return kind_of(run.kind).options(**run.options)


def measured_on(run: Run) -> tuple[object, ...]:
    """Runs whose metrics can be compared agree on this."""
    options = options_of_run(run)
    return run.task, run.data, *(getattr(options, name) for name in options.measuring)
