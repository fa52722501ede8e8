"""The Python API: each command as a method, with the command line's settings, store and launchers."""

import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import pandas as pd

from qbet_cli.config.folders import using_folder
from qbet_cli.errors import QbetWarning
from qbet_cli.store.rows import by_rank
from qbet_cli.store.tables import Results, frame, load_results, screen_lines, train_lines
from qbet_cli.study import (
    evaluating,
    exporting,
    predicting,
    reporting,
    sampling,
    screening,
    selecting,
    status,
    training,
)
from qbet_cli.study.arguments import request_of
from qbet_cli.study.context import Context
from qbet_cli.study.inputs import as_file
from qbet_cli.study.listener import Listener, NotebookListener
from qbet_cli.study.request import Request
from qbet_cli.study.status import Status

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from torch import nn

    from qbet_cli.study.reproducing import Reproduction


def _warn_of(failures: Mapping[str, str]) -> None:
    for what, why in failures.items():
        warnings.warn(f"{what} failed: {why}", QbetWarning, stacklevel=3)


class Study:
    """A folder of results, and the settings that all its calls share.

    Settings are the command line's, as keywords. A list sweeps, with `multirun=True` for `-m`. Write `from_` for
    `from`, `launcher` for `hydra/launcher`, and `probe={"readout": "mean"}` for `probe.readout=mean`.
    `data=` also takes a DataFrame or (inputs, labels). `architecture=` also takes a function, with `options={...}`.
    """

    def __init__(
        self,
        output_dir: str | Path = "outputs",
        *,
        config_dir: str | Path | None = None,
        listener: Listener | None = None,
        **settings: Any,
    ) -> None:
        self.output_dir = Path(output_dir).expanduser().absolute()
        self.config_dir = None if config_dir is None else Path(config_dir).expanduser().absolute()
        self.listener = listener or NotebookListener()
        self.settings = settings

    def __repr__(self) -> str:
        settings = "".join(f", {key}={value!r}" for key, value in self.settings.items())
        return f"Study({str(self.output_dir)!r}{settings})"

    @contextmanager
    def _request(self, given: Mapping[str, Any], inputs: Path | None = None) -> Iterator[Request]:
        """Data in memory becomes a file in `inputs`, or else in the output folder."""
        standing, own = self.settings | {"output_dir": self.output_dir}, dict(given)
        holder = own if "data" in own else standing
        if not isinstance(holder.get("data"), str | os.PathLike | None):
            holder["data"] = as_file(holder["data"], inputs or self.output_dir / "inputs")
        if holder is own:
            standing.pop("data", None)
        with using_folder(self.config_dir):
            yield request_of(standing, own)

    def select(self, **settings: Any) -> pd.DataFrame:
        """Find the model to use. Returns the rows of select.csv, with `attrs["answer"]` and `attrs["model"]`."""
        with self._request(settings) as request:
            selection = selecting.select(request, self.listener)
        if selection is None:
            return pd.DataFrame()
        _warn_of(selection.failures)
        self.listener.note("\n".join(selection.answer))
        table = frame(selection.rows)
        table.attrs |= {"answer": selection.answer, "model": selection.model}
        return table

    def screen(self, **settings: Any) -> pd.DataFrame:
        """Score designs at random initialisation. Returns their rows of screen.csv, best AUC first."""
        with self._request(settings) as request:
            sweeps = screening.screen(Context(request, self.listener))
        for sweep in sweeps:
            _warn_of(sweep.failures)
        return frame(screen_lines(sorted((row for sweep in sweeps for row in sweep.rows), key=by_rank)))

    def train(self, **settings: Any) -> pd.DataFrame:
        """Train a sweep's best (`top_k=`), or named designs. Returns their rows of train.csv."""
        with self._request(settings) as request:
            finished = training.train(request, self.listener)
        for each in finished:
            _warn_of(each.failures)
        return frame(train_lines([run for each in finished for run in each.runs]))

    def report(self, **settings: Any) -> Path | None:
        """Write the report. Returns the path of its page."""
        with self._request(settings) as request:
            report = reporting.report(request, self.listener)
        for notice in report.notices if report else ():
            warnings.warn(notice, QbetWarning, stacklevel=2)
        return report.page if report else None

    def figures(self, **settings: Any) -> dict[str, "Figure"]:
        """The report's figures, by the names of their files."""
        with self._request(settings) as request:
            return reporting.figures(request, self.listener)

    def evaluate(self, **settings: Any) -> pd.DataFrame:
        """Run a trained model on another backend. Returns a row for that, for shot noise alone, and for exact."""
        from qbet_cli.report.tables import evaluation_rows

        with self._request(settings) as request:
            finished = evaluating.evaluate(Context(request, self.listener))
        return frame(evaluation_rows([each.record for each in finished]))

    def predict(self, data: Any, **settings: Any) -> pd.DataFrame:
        """Label a path, a DataFrame or an array. `attrs["model"]` is the model's id. With `out=`, write it too."""
        with TemporaryDirectory() as scratch, self._request(settings | {"data": data}, Path(scratch)) as request:
            context = Context(request, self.listener)
            result, path = predicting.predictor(context)
            predicting.check_out(context, path)
            if context.settings.dry_run:
                predicting.say_time(context, result, path)
                return pd.DataFrame()
            table = pd.concat(predicting.labelled(context, result, path), ignore_index=True)
        if context.settings.out:
            predicting.write(context.settings.out, iter([table]))
        table.attrs["model"] = result.spec.id
        return table

    def sample(self, **settings: Any) -> list[str]:
        """Write new molecules from a trained generator, and return them as SMILES."""
        with self._request(settings) as request:
            samples = sampling.sample(Context(request, self.listener))
        if samples and len(samples.molecules) < samples.asked:
            warnings.warn(f"The model gave only {len(samples.molecules):,} new molecules.", QbetWarning, stacklevel=2)
        return samples.molecules if samples else []

    def export(self, **settings: Any) -> Path | None:
        """Write a trained model's weights, config and circuits. Returns their folder."""
        with self._request(settings) as request:
            files = exporting.export(Context(request, self.listener))
        return files[0].parent if files else None

    def load_model(self, **settings: Any) -> "nn.Module":
        """The best trained model on validation, or `model=ID`, as a plain module."""
        with self._request(settings) as request:
            return exporting.loaded(Context(request, self.listener))

    def status(self, **settings: Any) -> Status:
        """What is done, partial, failed, outdated and damaged."""
        with self._request(settings) as request:
            return status.status(request)

    def reproduce(self, **settings: Any) -> "Reproduction | None":
        """Compute the study of `manifest=` again. Its `differences` lists the numbers that moved."""
        from qbet_cli.study.reproducing import reproduce

        with self._request(settings) as request:
            return reproduce(request, self.listener)

    def results(self) -> Results:
        """All of the folder's rows of screen.csv and train.csv; of the study's task, if it names one."""
        task = self.settings.get("task")
        return load_results(self.output_dir, task if isinstance(task, str) else None)
