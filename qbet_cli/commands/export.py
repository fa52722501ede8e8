"""qbet export"""

from qbet_cli.commands.picking import recipes_for
from qbet_cli.commands.request import Request
from qbet_cli.commands.terminal import say
from qbet_cli.errors import QbetError
from qbet_cli.store.results import Store
from qbet_cli.training.export import export
from qbet_cli.training.trained import chosen_model


def run(request: Request) -> int:
    settings = request.steering()
    store, task = Store(settings.output_dir), request.named_task()
    trained = chosen_model(store, settings.model, task, "model" if settings.model else "hybrid")
    recipes_for(request, trained.run.task, [trained.run.model])  # Refuses unknown settings.
    folder = settings.out or store.root / trained.run.task / "export" / trained.run.id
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
