"""`sample`: new molecules from a trained generator."""

from dataclasses import dataclass
from pathlib import Path

from qbet_cli.errors import QbetError
from qbet_cli.store.files import write_text
from qbet_cli.store.records import RunResult
from qbet_cli.study.choosing import GENERATOR, chosen_run, described_run
from qbet_cli.study.context import Context
from qbet_cli.study.estimates import in_words, timed
from qbet_cli.study.listener import counted
from qbet_cli.tasks import kind_of

_ROUNDS, _SMALLEST_ROUND, _LARGEST_ROUND = 20, 1024, 200_000


@dataclass(frozen=True)
class Samples:
    molecules: list[str]  # valid, distinct, and outside the training set
    asked: int
    drawn: int
    path: Path


def _new_molecules(context: Context, result: RunResult, count: int) -> tuple[list[str], int]:
    """And how many samples that took."""
    from qbet_cli.models.machine import device_for, using_threads
    from qbet_cli.tasks.molecules.metrics import distinct, novel
    from qbet_cli.training.trained import restored

    settings, store, spec = context.settings, context.store, result.spec
    network = restored(result, store.run(spec).needed_arrays("weights")).to(device_for(settings.device))
    draw = kind_of(spec.kind).module("learner").sample
    known = store.folder(spec.task, "data").needed_arrays(spec.data)["known"]
    size, drawn = min(max(count, _SMALLEST_ROUND), _LARGEST_ROUND), 0
    found: dict[str, None] = {}
    with using_threads(settings.threads):
        while len(found) < count and drawn < _ROUNDS * max(size, count):
            (verdicts,) = draw(network, result.facts, [settings.seed], f"sample {drawn}", size)
            found |= dict.fromkeys(novel(distinct(verdicts), known))
            drawn += size
    return list(found)[:count], drawn


def sample(context: Context) -> Samples | None:
    """None in a dry run. `seed=` seeds the samples here, and does not choose the run."""
    settings = context.settings
    run = chosen_run(context, GENERATOR, own=("seed",))
    name = f"{run.spec.id}-seed{settings.seed}-{settings.count}.smi"
    out = settings.out or context.store.root / run.spec.task / "samples" / name
    if settings.out and out.exists() and not settings.force:
        raise QbetError(f"{out} exists. Name another file, or replace it with force=true.")
    context.listener.note(f"Model {described_run(run)}\nDrawing {counted(settings.count, 'new molecule')} into {out}")
    if settings.dry_run:
        few = min(settings.count, _SMALLEST_ROUND)
        _new_molecules(context, run.result, 1)  # It loads the libraries.
        context.listener.note(in_words(timed(lambda: _new_molecules(context, run.result, few)) * settings.count / few))
        return None
    molecules, drawn = _new_molecules(context, run.result, settings.count)
    write_text(out, "".join(f"{each}\n" for each in molecules))
    return Samples(molecules, settings.count, drawn, out)
