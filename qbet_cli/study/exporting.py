"""`export` and `load_model`: taking a trained model away."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qbet_cli.config.plugins import hand_over
from qbet_cli.errors import QbetError
from qbet_cli.study.choosing import ANY, Sort, chosen_run, described_run, with_id
from qbet_cli.study.context import Context
from qbet_cli.study.estimates import in_words
from qbet_cli.study.listener import Listener
from qbet_cli.study.request import Request

if TYPE_CHECKING:
    from torch import nn

_NO_BASELINE = Sort("hybrid", lambda run: run.hybrid or run.spec.model.has_own_code)


def export(context: Context) -> list[Path]:
    """The files that it wrote. Unless a model is named, the built-in classical baselines are passed over."""
    from qbet_cli.training import export as files

    settings, store = context.settings, context.store
    run = chosen_run(context, ANY)
    if not (settings.model or _NO_BASELINE.includes(run)):
        baseline = run
        try:
            run = chosen_run(context, _NO_BASELINE)
            context.listener.note(f"The baseline {described_run(baseline)} is ahead. model= would export that.")
        except QbetError:  # There are only baselines.
            run = baseline
    folder = settings.out or store.root / run.spec.task / "export" / run.spec.id
    if folder.exists() and not folder.is_dir():
        raise QbetError(f"out={folder} is a file. Name a folder.")
    holds_one = any((folder / name).exists() for name in (files.CONFIG, files.WEIGHTS))
    if settings.out and holds_one and not settings.force:
        raise QbetError(f"{folder} already holds a model. Name another folder, or replace it with force=true.")
    context.listener.note(f"Model {described_run(run)}\nExporting to {folder}")
    if settings.dry_run:
        context.listener.note(in_words(0))  # It only copies weights and writes text.
        return []
    return files.export(run.result, store.run(run.spec).needed_arrays("weights"), folder)


def loaded(context: Context) -> nn.Module:
    from qbet_cli.training.trained import LoadedModel, restored

    run = chosen_run(context, ANY)
    network = restored(run.result, context.store.run(run.spec).needed_arrays("weights"))
    return LoadedModel(network, run.result).eval()


def load_model(id: str, output_dir: str | Path = "outputs", factory: Callable[..., Any] | None = None) -> "nn.Module":
    """A trained model, by an id from train.csv, as a plain module on the CPU in eval mode.

    A model that was given as a Python function needs that function again, as `factory`.
    """
    # As a dry run, so that a wrong factory leaves no mark on the run.
    context = Context(Request({"model": [id], "output_dir": [str(output_dir)], "dry_run": [True]}), Listener())
    if factory:
        stored = [run for task in context.store.tasks() for run in context.store.runs(task)]
        for run in with_id(stored, id):
            for part in run.spec.model.parts.values():
                if part.in_memory:
                    hand_over(factory, part.function)
    return loaded(context)
