"""qbet sample"""

from qbet_cli.commands.picking import named_model
from qbet_cli.commands.request import Request
from qbet_cli.commands.terminal import counted, say
from qbet_cli.errors import QbetError
from qbet_cli.models.machine import device_for, prepare_process
from qbet_cli.store.files import write_text
from qbet_cli.tasks import kind_of
from qbet_cli.tasks.molecules.metrics import distinct, novel

_ROUNDS, _SMALLEST_ROUND, _LARGEST_ROUND = 20, 1024, 200_000


def run(request: Request) -> int:
    settings = request.steering()
    trained = named_model(request, "molecule generator")
    spec, store = trained.run, trained.store
    out = settings.out or store.root / spec.task / "samples" / f"{spec.id}-seed{settings.seed}-{settings.count}.smi"
    if settings.out and out.exists() and not settings.force:
        raise QbetError(f"{out} exists. Name another file, or replace it with force=true.")
    say(f"Model {trained}\nDrawing {counted(settings.count, 'new molecule')} into {out}")
    if settings.dry_run:
        return 0
    prepare_process(settings.threads)
    network, sample = (trained.network().to(device_for(settings.device)), kind_of(spec.kind).module("learner").sample)
    known = store.folder(spec.task, "data").needed_arrays(spec.data)["known"]
    size, drawn = min(max(settings.count, _SMALLEST_ROUND), _LARGEST_ROUND), 0
    found: dict[str, None] = {}
    while len(found) < settings.count and drawn < _ROUNDS * max(size, settings.count):
        (verdicts,) = sample(network, trained.record["facts"], [settings.seed], f"sample {drawn}", size)
        found |= dict.fromkeys(novel(distinct(verdicts), known))
        drawn += size
    molecules = list(found)[: settings.count]
    write_text(out, "".join(f"{each}\n" for each in molecules))
    say(f"Wrote {len(molecules):,}, all valid, distinct and outside the training set, from {drawn:,} samples.")
    if len(molecules) < settings.count:
        say("The model gave no more than that. Train it for longer, or on more molecules.")
    return 0
