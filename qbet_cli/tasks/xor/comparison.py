"""Stored XOR runs, sorted by data set and by model."""

from collections.abc import Iterator

from qbet_cli.config.labels import as_typed
from qbet_cli.store.columns import varying
from qbet_cli.store.rows import Seeds
from qbet_cli.tasks.exhibits import COLOURS, Stored
from qbet_cli.tasks.xor import Options

_CENTRE = {"sigma": 0.1, "per_cluster": 100, "threshold": 0.5}  # the paper's main settings


def _model_order(seeds: Seeds) -> tuple[bool, int, int]:
    """Classical before hybrid, and small before large."""
    parameters = seeds.done[0].result.parameters if seeds.done else None
    return seeds.hybrid, parameters or 0, seeds.spec.backend.shots or 0


def _data_order(data: Options) -> list[object]:
    return [value or 0 for value in data.fields().values()]


class Comparison:
    def __init__(self, stored: Stored) -> None:
        self.stored = stored
        configurations = sorted(stored.configurations, key=_model_order)
        specs = [seeds.spec for seeds in configurations]
        recipe_settings = [name for name in varying(specs, stored.labels) if name in specs[0].recipe.fields()]
        found: dict[Options, dict[str, Seeds]] = {}
        for seeds in configurations:
            recipe = [f"{name}={as_typed(getattr(seeds.spec.recipe, name))}" for name in recipe_settings]
            name = " ".join([stored.labels[seeds.spec.id], *recipe])
            found.setdefault(Options(**seeds.spec.options), {})[name] = seeds
        self.models = {data: found[data] for data in sorted(found, key=_data_order)}  # for each data set, by name
        names = list(dict.fromkeys(name for models in self.models.values() for name in models))
        names.sort(key=self._data_sets_of, reverse=True)
        self.colours = {name: COLOURS[i % len(COLOURS)] for i, name in enumerate(names)}
        self.main = next(data for data in map(self.central, "BAC") if data)

    def _data_sets_of(self, name: str) -> int:
        return sum(name in models for models in self.models.values())

    def done(self, data: Options) -> dict[str, Seeds]:
        return {name: seeds for name, seeds in self.models[data].items() if seeds.done}

    def central(self, dataset: str) -> Options | None:
        """The data set's setting that is nearest the paper's main one."""

        def nearness(data: Options) -> tuple[int, int]:
            return sum(getattr(data, name) == value for name, value in _CENTRE.items()), len(self.done(data))

        return max(
            (data for data in self.models if data.dataset == dataset and self.done(data)), key=nearness, default=None
        )

    def along(self, centre: Options | None, name: str) -> Iterator[tuple[float, Options]]:
        """The settings that differ from `centre` in `name` alone."""
        for data in self.models:
            if centre and data.fields() | {name: None} == centre.fields() | {name: None}:
                yield getattr(data, name), data

    def title(self, data: Options) -> str:
        words = [f"data set {data.dataset}"]
        for name in (*_CENTRE, "points", "test_share", "data_seed"):
            varies = len({getattr(other, name) for other in self.models} - {None}) > 1
            if getattr(data, name) is not None and (name in _CENTRE or varies):
                words.append(f"{name}={getattr(data, name)}")
        return ", ".join(words)
