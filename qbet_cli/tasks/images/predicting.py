"""New images, for a trained model to label."""

from collections.abc import Callable, Iterator

from qbet_cli.store.records import Facts
from qbet_cli.tasks.classification.unlabelled import Unlabelled
from qbet_cli.tasks.images.unlabelled import read_unlabelled


def batches(path: str, facts: Facts, note: Callable[[str], None]) -> Iterator[Unlabelled]:
    from_arrays = path.lower().endswith((".npz", ".npy"))
    for batch in read_unlabelled(path, facts):
        for text in batch.notes:
            note(text)
        names = [int(name) for name in batch.names] if from_arrays else batch.names
        yield Unlabelled("row" if from_arrays else "file", names, batch.pixels)
