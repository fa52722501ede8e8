"""Stored XOR runs, sorted by data set and by model."""

from collections.abc import Iterator
from typing import Any

from qbet_cli.config.specs import Recipe
from qbet_cli.store.columns import Row, varying
from qbet_cli.tasks.exhibits import COLOURS, Stored
from qbet_cli.tasks.xor import Options

Setting = tuple[Any, ...]  # the values of `KEYS`
KEYS = tuple(Options.model_fields)
_CENTRE = {"sigma": 0.1, "per_cluster": 100, "threshold": 0.5}  # the paper's main settings
_ORDER = ("logistic", "mlp", "vqc")


class Study:
    def __init__(self, stored: Stored) -> None:
        self.stored = stored
        apart = varying(stored.runs, [*Recipe.model_fields, "init_std", "definitions", "backend", "numerics"])
        self._rare = [
            key for key in ("points", "test_share", "data_seed") if len({run[key] for run in stored.runs} - {None}) > 1
        ]
        self.settings: dict[Setting, dict[str, list[Row]]] = {}
        self.colours: dict[str, str] = {}
        for run in sorted(
            stored.runs,
            key=lambda run: (
                _ORDER.index(run["architecture"]),
                run["width"] or 0,
                run["depth"] or 0,
                run["shots"] or 0,
                run["seed"],
            ),
        ):
            name = " ".join([run["label"], *(f"{key}={run[key]}" for key in apart if run[key] is not None)])
            self.settings.setdefault(tuple(run[key] for key in KEYS), {}).setdefault(name, []).append(run)
        self.settings = dict(sorted(self.settings.items(), key=lambda pair: [value or 0 for value in pair[0]]))
        names = sorted(
            {name: 0 for models in self.settings.values() for name in models}, key=self._spread, reverse=True
        )
        self.colours = {name: COLOURS[i % len(COLOURS)] for i, name in enumerate(names)}
        self.main = next(setting for dataset in "BAC" if (setting := self.central(dataset)))

    def _spread(self, name: str) -> int:
        return sum(name in models for models in self.settings.values())

    def done(self, setting: Setting) -> dict[str, list[Row]]:
        finished = {
            name: [run for run in runs if run["status"] == "done"] for name, runs in self.settings[setting].items()
        }
        return {name: runs for name, runs in finished.items() if runs}

    def central(self, dataset: str) -> Setting | None:
        """The data set's setting that is nearest the paper's main one."""
        found = [setting for setting in self.settings if setting[0] == dataset and self.done(setting)]
        return max(
            found,
            default=None,
            key=lambda s: (sum(_CENTRE.get(k) == v for k, v in zip(KEYS, s, strict=True) if v), len(self.done(s))),
        )

    def along(self, centre: Setting | None, key: str) -> Iterator[tuple[float, Setting]]:
        """The settings that differ from `centre` in `key` alone."""
        at = KEYS.index(key)
        for setting in self.settings:
            if centre and setting[:at] + setting[at + 1 :] == centre[:at] + centre[at + 1 :]:
                yield setting[at], setting

    def title(self, setting: Setting) -> str:
        values = dict(zip(KEYS, setting, strict=True))
        shown = [f"{key}={values[key]}" for key in (*_CENTRE, *self._rare) if values[key] is not None]
        return ", ".join([f"data set {values['dataset']}", *shown])
