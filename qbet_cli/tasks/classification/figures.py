"""The confusion matrix of the best model, and the data's classes."""

from textwrap import shorten

import numpy as np

from qbet_cli.store.columns import Columns
from qbet_cli.tasks.exhibits import Exhibit, Stored, literal, panels

_MOST_DRAWN, _MOST_WRITTEN = 40, 14  # classes


def _figure(counts: np.ndarray, names: list[str], caption: str) -> Exhibit:
    side = min(8.0, 2.2 + 0.36 * len(names))
    figure, ((axes,),) = panels(1, 1, side + 1, side)
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    figure.colorbar(axes.imshow(shares, cmap="Blues", vmin=0, vmax=1), label="share of the true class", shrink=0.8)
    if len(names) <= _MOST_WRITTEN:
        for (true, predicted), count in np.ndenumerate(counts):
            colour = "white" if shares[true, predicted] > 0.6 else "black"
            axes.text(predicted, true, count, ha="center", va="center", fontsize=7.5, color=colour)
    ticks = [literal(shorten(name, 24, placeholder="…") or name[:23] + "…") for name in names]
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
    if len(names) <= _MOST_DRAWN:
        exhibits.append(_figure(counts, names, f"The confusion matrix of {which} on the test set."))
    return exhibits
