"""`predict`: labels for new data, from a trained classifier."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from qbet_cli.errors import QbetError
from qbet_cli.store.files import replacing
from qbet_cli.store.records import RunResult
from qbet_cli.study.choosing import CLASSIFIER, chosen_run, described_run
from qbet_cli.study.context import Context
from qbet_cli.study.estimates import in_words, timed
from qbet_cli.study.listener import counted
from qbet_cli.tasks import kind_of

if TYPE_CHECKING:
    import pandas as pd

_BATCH = 1024


@dataclass(frozen=True)
class Predictions:
    path: Path
    counts: Counter[str]  # by class


def predictor(context: Context) -> tuple[RunResult, str]:
    """The model that labels, and the data's path. Here `data=` is the new data, and does not choose the run."""
    if context.settings.data is None:
        raise QbetError("qbet predict needs data=PATH: the inputs to label, in any form that qbet train takes.")
    run = chosen_run(context, CLASSIFIER, own=("data",))
    trained_on = f", trained on {run.record.data_path}" if run.record.data_path else ""
    context.listener.note(f"Model {described_run(run)}{trained_on}")
    return run.result, context.settings.data


def labelled(context: Context, result: RunResult, path: str) -> Iterator[pd.DataFrame]:
    """A row for each input, in order, piece by piece."""
    import numpy as np
    import pandas as pd
    import torch

    from qbet_cli.models.machine import device_for, repeatable_convolutions, using_threads
    from qbet_cli.training.trained import restored

    classes, device = (
        result.facts["classes"],
        device_for(context.settings.device if result.spec.model.takes_steps else "cpu"),
    )
    network = restored(result, context.store.run(result.spec).needed_arrays("weights")).to(device)
    for batch in kind_of(result.spec.kind).module("predicting").batches(path, result.facts, context.listener.note):
        with torch.no_grad(), using_threads(context.settings.threads), repeatable_convolutions():
            pieces = torch.from_numpy(batch.inputs).split(_BATCH)
            chances = torch.cat([network(piece[None].to(device))[0].softmax(1).cpu() for piece in pieces]).numpy()
        if not np.isfinite(chances).all():
            raise QbetError(
                f"The model gives no finite output for {batch.noun} {batch.names[np.isnan(chances).any(1).argmax()]}."
            )
        columns = {batch.noun: batch.names, "prediction": np.array(classes, object)[chances.argmax(1)]}
        yield pd.DataFrame(columns | {f"probability_{name}": chances[:, i] for i, name in enumerate(classes)})


def say_time(context: Context, result: RunResult, path: str) -> None:
    """All the inputs are read and counted, and the first piece of them is labelled."""
    began = time.perf_counter()
    batches = kind_of(result.spec.kind).module("predicting").batches(path, result.facts, lambda note: None)
    sizes = [len(batch.inputs) for batch in batches]
    reading = time.perf_counter() - began
    seconds = [timed(lambda: next(labelled(context, result, path), None)) for _ in range(min(2, len(sizes)))]
    in_all = max(reading, seconds[-1] * sum(sizes) / sizes[0]) if seconds else reading
    context.listener.note(f"{counted(sum(sizes), 'input')}. {in_words(in_all)}")


def check_out(context: Context, path: str) -> None:
    out = context.settings.out
    if out and out.resolve() == Path(path).resolve():
        raise QbetError(f"out={out} is the data itself. Name another file.")
    if out and out.exists() and (out.is_dir() or not context.settings.force):
        raise QbetError(f"{out} exists. Name another file, or replace a file with force=true.")


def write(out: Path, pieces: Iterator[pd.DataFrame]) -> Predictions:
    """Whole or not at all, and without holding all rows."""
    from qbet_cli.store.tables import as_csv

    counts = Counter[str]()
    with replacing(out) as file:
        for piece in pieces:
            file.write(as_csv(piece, header=not counts).encode())
            counts.update(piece["prediction"].value_counts().to_dict())
    return Predictions(out, counts)


def predict(context: Context) -> Predictions | None:
    """None in a dry run."""
    result, path = predictor(context)
    check_out(context, path)
    name = f"{result.spec.id}-{Path(path).name}.csv"
    out = context.settings.out or context.store.root / result.spec.task / "predictions" / name
    context.listener.note(f"Labelling {path} into {out}")
    if context.settings.dry_run:
        say_time(context, result, path)
        return None
    return write(out, labelled(context, result, path))
