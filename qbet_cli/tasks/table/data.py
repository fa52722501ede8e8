"""A table as standardised arrays, with a preparation of its own for each fold."""

import numpy as np

from qbet_cli.store.files import Arrays
from qbet_cli.tasks.dataset import Dataset
from qbet_cli.tasks.table import Options
from qbet_cli.tasks.table.preparation import fit_preparation
from qbet_cli.tasks.table.splits import read_splits


def load(options: Options, path: str | None) -> Dataset:
    """With cross-validation there is no val split. `fold_rows[k]` is then all of train, as fold k prepares it."""
    splits = read_splits(
        path, options.target, options.drop, options.test_share, options.validation_share, options.folds
    )
    folds = splits.fold.max() + 1
    trains = np.full(len(splits.labels), True) if folds > 1 else splits.fold < 0
    preparation = fit_preparation(splits.rows[trains])
    prepared = preparation.apply(splits.rows)
    arrays: Arrays = {"train_rows": prepared[trains], "train_labels": splits.labels[trains]}
    if folds > 1:
        own = (fit_preparation(splits.rows[splits.fold != fold], layout=preparation) for fold in range(folds))
        arrays |= {"fold": splits.fold, "fold_rows": np.stack([each.apply(splits.rows) for each in own])}
    else:
        arrays |= {"val_rows": prepared[~trains], "val_labels": splits.labels[~trains]}
    arrays |= {"test_rows": preparation.apply(splits.test_rows), "test_labels": splits.test_labels}
    facts = {"target": splits.target, "classes": splits.classes, "preparation": preparation.model_dump(mode="json")}
    arrays = {name: np.array(array, order="C") for name, array in arrays.items()}
    return Dataset(arrays, facts, splits.notes, places=splits.test_places)
