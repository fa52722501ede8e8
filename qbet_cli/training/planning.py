"""What can be settled about runs before PyTorch is loaded: whether they can train, and what is stored of them."""

from collections.abc import Sequence

from qbet_cli.config.identity import Run
from qbet_cli.errors import QbetError
from qbet_cli.quantum.backends import check_installed
from qbet_cli.store.records import Pilot
from qbet_cli.store.results import Store
from qbet_cli.tasks import kind_of
from qbet_cli.tasks.dataset import Dataset


def check_trainable(run: Run) -> None:
    backend = run.backend
    check_installed(backend.name)
    later = f"Train with backend=native and no shots, then run qbet evaluate backend={backend.name}"
    if backend.name.startswith("ibm"):
        raise QbetError(f"backend={backend.name} gives no gradients, so it cannot train. {later}.")
    if (backend.shots or backend.name == "aer") and not run.model.trains_by_measurement:
        shots = f" shots={backend.shots}" if backend.shots else ""
        raise QbetError(
            f"{run.model.label} needs gradients of its circuits' inputs, which measurement does not give. "
            f"{later}{shots}."
        )


def pilot_name(share: float) -> str:
    return f"pilot-{share:.6f}"


def is_stored(store: Store, run: Run, pause_at: float | None) -> bool:
    """A pilot of format 1 does not say whether it was on its plateau, so it is taken again."""
    if pause_at is None:
        return store.finished(run) is not None
    pilot = store.run(run).record(pilot_name(pause_at), Pilot)
    return pilot is not None and pilot.plateau is not None


def keep_data(store: Store, run: Run, data: Dataset) -> None:
    """Store what a trained model's users need of its data, unless a sound copy is there."""
    folder = store.folder(run.task, "data")
    if data.kept and folder.arrays(run.data) is None:
        folder.save_arrays(run.data, data.kept)


def ensembles(runs: Sequence[Run], together: bool) -> list[list[Run]]:
    """Seeds, and perhaps rates, train as one where that is faster: on a GPU (`together`), and for tiny tasks."""
    groups: dict[str, list[Run]] = {}
    for run in runs:
        kind, key = kind_of(run.kind), run.id
        if run.model.takes_steps and (together or kind.tiny):
            key = run.but(recipe=run.recipe.but(lr=1.0)).series if kind.mixes_rates else run.series
        groups.setdefault(key, []).append(run)
    return list(groups.values())
