"""qbet export"""

from qbet_cli.commands.picking import named_model
from qbet_cli.commands.request import Request
from qbet_cli.commands.terminal import say
from qbet_cli.errors import QbetError
from qbet_cli.training.export import export


def run(request: Request) -> int:
    settings = request.steering()
    trained = named_model(request, "model" if settings.model or "qsam" in request.axes else "hybrid")
    folder = settings.out or trained.store.root / trained.run.task / "export" / trained.run.id
    if (
        settings.out
        and any((folder / name).exists() for name in ("config.json", "weights.safetensors"))
        and not settings.force
    ):
        raise QbetError(f"{folder} already holds a model. Name another folder, or replace it with force=true.")
    say(f"Model {trained}\nExporting to {folder}")
    for path in () if settings.dry_run else export(trained, folder):
        say(f"  {path.name}")
    return 0
