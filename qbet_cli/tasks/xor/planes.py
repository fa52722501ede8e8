"""The XOR study's maps: data, decision surfaces, loss slices and deviations."""

from collections.abc import Iterator
from textwrap import fill
from typing import Any

import numpy as np

from qbet_cli.store.files import Arrays
from qbet_cli.tasks.exhibits import COLOURS, Exhibit, Stored, literal, panels
from qbet_cli.tasks.xor import PLANE, SLICE_RADIUS
from qbet_cli.tasks.xor.comparison import Comparison

_SCORE = "score 2p − 1"
_MOST_MODELS, _MOST_EVALUATIONS = 12, 6


def _points(axes: Any, data: Arrays, size: float) -> None:
    colours = np.where(data["train_labels"] > 0, COLOURS[1], COLOURS[0])
    axes.scatter(
        *data["train_points"].T,
        c=colours,
        s=40 if len(colours) == 4 else size,
        edgecolors="white",
        linewidths=0.2,
    )
    axes.set(xlim=PLANE, ylim=PLANE, aspect="equal", xticks=[0, 1], yticks=[0, 1])


def _map(axes: Any, values: np.ndarray, title: str, **style: Any) -> Any:
    axes.set_title(fill(literal(title), 30), fontsize=8)
    axes.set(xticks=[0, 1], yticks=[0, 1])
    return axes.imshow(
        values, origin="lower", extent=(*PLANE, *PLANE), **(style or {"cmap": "RdBu_r", "vmin": -1, "vmax": 1})
    )


def data_and_surfaces(comparison: Comparison) -> Iterator[Exhibit]:
    central = [setting for dataset in "ABC" if (setting := comparison.central(dataset))]
    figure, axes = panels(1, len(central), 3, 3.1)
    for panel, setting in zip(axes[0], central, strict=True):
        _points(panel, comparison.stored.data(next(iter(comparison.done(setting).values())).done[0]), 10)
        panel.set(title=fill(comparison.title(setting), 28), xlabel="x1", ylabel="x2")
    yield Exhibit("data_sets", "The training points; orange is class 1 (Fig. 5).", figure)

    noisier = [setting for sigma, setting in comparison.along(comparison.central("B"), "sigma") if sigma == 0.2]
    shown = [
        (setting, *model)
        for setting in dict.fromkeys(central + noisier)
        for model in list(comparison.done(setting).items())[:_MOST_MODELS]
    ]
    columns = min(len(shown), 4)
    figure, axes = panels(-(-len(shown) // columns), columns, 2.2 + 0.8 / columns, 2.45)
    for panel, (setting, name, seeds) in zip(axes.flat, shown, strict=False):
        surface = comparison.stored.arrays(seeds.done[0])["surface"]
        image = _map(panel, surface, "")
        data = comparison.title(setting).replace("per_cluster", "n").replace("data set ", "")
        panel.set_title(f"{fill(literal(name), 32)}\n{data}", fontsize=8)
        if surface.min() < 0 < surface.max():
            panel.contour(surface, [0], extent=(*PLANE, *PLANE), colors="black", linestyles="dashed", linewidths=0.7)
        _points(panel, comparison.stored.data(seeds.done[0]), 3)
    for panel in axes.flat[len(shown) :]:
        panel.remove()
    figure.colorbar(image, ax=axes.flat[: len(shown)], label=_SCORE, shrink=0.8, aspect=40)
    yield Exhibit(
        "surfaces",
        "Decision surfaces of each model's first seed, on one scale; dashes mark p = 0.5 (Figs. 6, 7 and 11).",
        figure,
    )


def loss_slices(comparison: Comparison) -> Iterator[Exhibit]:
    arrays = {name: comparison.stored.arrays(seeds.done[0]) for name, seeds in comparison.done(comparison.main).items()}
    slices = {name: each["loss_slice"] for name, each in arrays.items() if "loss_slice" in each}
    if not slices:
        return
    figure, axes = panels(1, len(slices), 3.6, 3)
    top, extent = max(each.max() for each in slices.values()), (-SLICE_RADIUS, SLICE_RADIUS) * 2
    for panel, (name, values) in zip(axes[0], slices.items(), strict=True):
        image = panel.imshow(values, origin="lower", extent=extent, vmin=0, vmax=top)
        panel.set(title=literal(name), xlabel="change in wire 0's first RY", ylabel="change in wire 1's first RY")
    figure.colorbar(image, ax=axes, label="training cross-entropy")
    yield Exhibit("loss_slices", "The loss around the first seed's trained angles (Fig. 15).", figure)


def deviations(stored: Stored) -> Iterator[Exhibit]:
    for record in stored.evaluations[-_MOST_EVALUATIONS:]:
        outputs, backend = stored.outputs(record), record.backend.label
        figure, (axes,) = panels(1, 5, 2.9, 2.7)
        _map(axes[0], outputs["exact"], "exact simulation")
        figure.colorbar(_map(axes[1], outputs["backend"], backend), label=_SCORE, shrink=0.8)
        gap = abs(outputs["backend"] - outputs["exact"])
        figure.colorbar(_map(axes[2], gap, "absolute difference", cmap="magma", vmin=0), shrink=0.8)
        names = {"shots": "shot noise alone", "backend": record.backend.name}
        for name, label, colour in (("exact", "exact", COLOURS[0]), ("backend", names["backend"], COLOURS[1])):
            axes[3].hist(outputs[name].ravel(), np.linspace(-1, 1, 26), histtype="step", color=colour, label=label)
        axes[3].set(xlabel=_SCORE, ylabel="grid points")
        axes[3].legend()
        names = {name: label for name, label in names.items() if name in outputs}
        bars = axes[4].bar(list(names.values()), [record.rows[name].mean_squared for name in names], color=COLOURS[2])
        axes[4].bar_label(bars, fmt="%.2g")
        axes[4].set(ylabel="mean squared deviation", ymargin=0.15)
        caption = f"{record.label} ({record.model}) on {backend}, over the 25 × 25 grid (Figs. 12, 13 and 16)."
        yield Exhibit(f"deviation_{record.id}", caption, figure)
