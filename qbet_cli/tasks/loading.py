"""A run's data, read once for a command."""

import json
from functools import lru_cache

from qbet_cli.config.identity import Run
from qbet_cli.config.specs import Values
from qbet_cli.errors import QbetError
from qbet_cli.tasks import kind_of, options_of_run
from qbet_cli.tasks.dataset import Dataset


@lru_cache(maxsize=2)
def _load(kind: str, options: str, path: str | None) -> Dataset:
    return kind_of(kind).module("data").load(kind_of(kind).options(**json.loads(options)), path)


forget_data = _load.cache_clear


def load_data(kind: str, options: Values, path: str | None) -> Dataset:
    return _load(kind, json.dumps(options, sort_keys=True), path)


def data_of(run: Run, path: str | None) -> Dataset:
    """The data that a run was asked for on, and no other."""
    data = load_data(run.kind, run.options, path)
    if data.digest != run.data:
        raise QbetError(f"{path or 'The default data'} is not the data of run {run.id}. Pass that data as data=PATH.")
    return data


def steps_of(run: Run, data: Dataset) -> int:
    """Of its whole schedule. A model that is fitted in one go takes one."""
    options = options_of_run(run)
    examples = len(data.arrays[options.examples])
    return run.recipe.epochs * options.steps_an_epoch(examples, run.recipe.batch_size)
