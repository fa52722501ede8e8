"""The confusion matrix of the best model, and the data's classes."""

from textwrap import shorten

import numpy as np

from qbet_cli.store.columns import Columns
from qbet_cli.tasks.exhibits import COLOURS, Exhibit, Stored, literal, panels

_MOST_DRAWN, _MOST_WRITTEN = 40, 14  # classes


def _ticks(names: list[str]) -> list[str]:
    return [literal(shorten(name, 24, placeholder="…") or name[:23] + "…") for name in names]


def _sizes(train: np.ndarray, test: np.ndarray, names: list[str]) -> Exhibit:
    figure, ((axes,),) = panels(1, 1, 5.6, 1.0 + 0.22 * len(names))
    axes.barh(range(len(names)), train, color=COLOURS[0], label=f"training ({train.sum():,})")
    axes.barh(range(len(names)), test, left=train, color=COLOURS[4], label=f"test ({test.sum():,})")
    axes.set_yticks(range(len(names)), _ticks(names))
    axes.set(xlabel="examples", ylabel="class", ylim=(len(names) - 0.4, -0.6))
    figure.legend(loc="outside upper right", ncols=2)
    return Exhibit("data", "The examples of each class in the training set and in the test set.", figure)


def _figure(counts: np.ndarray, names: list[str], caption: str) -> Exhibit:
    side = min(8.0, 2.2 + 0.36 * len(names))
    figure, ((axes,),) = panels(1, 1, side + 1, side)
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    figure.colorbar(axes.imshow(shares, cmap="Blues", vmin=0, vmax=1), label="share of the true class", shrink=0.8)
    if len(names) <= _MOST_WRITTEN:
        for (true, predicted), count in np.ndenumerate(counts):
            colour = "white" if shares[true, predicted] > 0.6 else "black"
            axes.text(predicted, true, count, ha="center", va="center", fontsize=7.5, color=colour)
    ticks = _ticks(names)
    slanted = {"rotation": 45, "ha": "right"} if max(map(len, names)) > 3 else {}
    axes.set_xticks(range(len(names)), ticks, **slanted)
    axes.set_yticks(range(len(names)), ticks)
    axes.set(xlabel="predicted", ylabel="true")
    return Exhibit("confusion", caption, figure)


def draw(stored: Stored) -> list[Exhibit]:
    run = stored.best_run
    arrays, names = stored.arrays(run), run.result.facts["classes"]
    if "test_predictions" not in arrays:
        return []
    counts = np.zeros((len(names), len(names)), int)
    np.add.at(counts, (arrays["test_labels"], arrays["test_predictions"]), 1)
    which = f"{stored.labels[run.spec.id]}, seed {run.spec.seed}"
    rows: list[Columns] = []
    for label, name in enumerate(names):
        right, true, predicted = counts[label, label], counts[label].sum(), counts[:, label].sum()
        row: Columns = {"class": name}
        if "train_counts" in arrays:
            row["training_examples"] = int(arrays["train_counts"][label])
        row |= {"test_examples": int(true), "predicted": int(predicted)}
        row |= {"recall": float(right / true) if true else None}
        rows.append(row | {"precision": float(right / predicted) if predicted else None})
    exhibits = [Exhibit("classes", f"The data's classes and their sizes, and how {which} does on each.", rows)]
    if len(names) <= _MOST_DRAWN and "train_counts" in arrays:
        exhibits.append(_sizes(arrays["train_counts"], counts.sum(1), names))
    if len(names) <= _MOST_DRAWN:
        exhibits.append(_figure(counts, names, f"The confusion matrix of {which} on the test set."))
    return exhibits
