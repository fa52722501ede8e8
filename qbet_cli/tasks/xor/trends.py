"""The XOR study's line charts: learning, robustness, seeds, width and threshold."""

from collections.abc import Iterable, Iterator
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator, NullLocator

from qbet_cli.store.rows import Seeds
from qbet_cli.tasks.exhibits import COLOURS, Exhibit, literal, panels
from qbet_cli.tasks.xor import METRICS, Options
from qbet_cli.tasks.xor.comparison import Comparison

Lines = dict[str, dict[Any, Seeds]]  # for each line, the runs at each x
_BOTH = ("test_accuracy", "test_loss")
_MOST_MODELS = 12


def _lines(points: Iterable[tuple[str, Any, Seeds]]) -> Lines:
    lines: Lines = {}
    for name, x, seeds in points:
        lines.setdefault(name, {})[x] = seeds
    return {name: line for name, line in lines.items() if len(line) > 1}


def _across(comparison: Comparison, centre: Options | None, key: str) -> Lines:
    return _lines(
        (name, x, seeds)
        for x, setting in comparison.along(centre, key)
        for name, seeds in comparison.done(setting).items()
    )


def _plot(axes: Any, comparison: Comparison, lines: Lines, metric: str, label: str) -> None:
    for i, (name, line) in enumerate(lines.items()):
        means = [seeds.mean(metric) for seeds in line.values()]
        sds = [seeds.sd(metric) or 0 for seeds in line.values()]
        style = {
            "color": comparison.colours.get(name, COLOURS[i % len(COLOURS)]),
            "marker": "osD^v"[i % 5],
            "markersize": 4,
        }
        axes.errorbar(list(line), means, sds, label=literal(name), capsize=2, linewidth=1, **style)
    axes.set(xlabel=label, ylabel=METRICS[metric])
    axes.legend()


def _learning(comparison: Comparison) -> Exhibit:
    models = list(comparison.done(comparison.main).items())[:_MOST_MODELS]
    columns = min(len(models), 4)
    bands = -(-len(models) // columns)
    figure, axes = panels(2 * bands, columns, 2.2 + 0.8 / columns, 2.0)
    pairs = [axes[2 * band : 2 * band + 2, column] for band in range(bands) for column in range(columns)]
    for pair, (name, seeds) in zip(pairs, models, strict=False):
        curves = [comparison.stored.arrays(run) for run in seeds.done]
        for panel, metric in zip(pair, ("loss", "accuracy"), strict=True):
            for split, colour in zip(("train", "test"), COLOURS, strict=False):
                values = np.stack([each[f"curve/{split}_{metric}"] for each in curves], 1)
                panel.plot(curves[0]["curve/epoch"], values, color=colour, linewidth=0.7, alpha=0.7)[0].set_label(split)
        pair[0].set_title(fill(literal(name), 28), fontsize=8)
        pair[0].set_ylim(bottom=0)
        pair[1].set(xlabel="epoch", ylim=(0, 103))
    for panel in (panel for pair in pairs[len(models) :] for panel in pair):
        panel.remove()
    for row, panel in enumerate(axes[:, 0]):
        panel.set_ylabel("accuracy (%)" if row % 2 else "cross-entropy")
    axes[0, 0].legend()
    return Exhibit(
        "learning", f"Learning curves of every seed on {comparison.title(comparison.main)} (Fig. 8).", figure
    )


def _robustness(comparison: Comparison) -> Iterator[Exhibit]:
    centre, main = comparison.central("B"), comparison.done(comparison.main)
    by_shots = []
    for name, seeds in main.items():
        shots = seeds.spec.backend.shots
        by_shots.append((name.replace(f" ({shots} shots)", ""), str(shots or "analytic"), seeds))
    charts = {
        "noise σ": _across(comparison, centre, "sigma"),
        "points in a cluster": _across(comparison, centre, "per_cluster"),
        "shots": _lines(by_shots),
    }
    charts = {label: lines for label, lines in charts.items() if lines}
    if charts:
        figure, (axes,) = panels(1, len(charts))
        for panel, (label, lines) in zip(axes, charts.items(), strict=True):
            _plot(panel, comparison, lines, "test_accuracy", label)
        yield Exhibit("robustness", "Robustness: mean ± sd over seeds (Fig. 9).", figure)


def _seeds_and_width(comparison: Comparison) -> Iterator[Exhibit]:
    main = comparison.done(comparison.main)
    most = max(len(seeds.done) for seeds in main.values())
    by_seed, by_width = [], []
    for name, seeds in main.items():
        if len(seeds.done) == most:
            by_seed += [(name, run.spec.seed, Seeds([run])) for run in seeds.done]
        width = seeds.spec.model.columns().get("width")
        by_width.append((name.replace(f" h={width}", ""), width, seeds))
    for name, lines, label, caption in (
        ("seeds", _lines(by_seed), "seed", "Sensitivity to the initial weights (Fig. 10)."),
        ("width", _lines(by_width), "hidden units", "The perceptron's width: mean ± sd over seeds (Fig. 14)."),
    ):
        if lines:
            figure, (axes,) = panels(1, 2, 4.4)
            for panel, metric in zip(axes, _BOTH, strict=True):
                _plot(panel, comparison, lines, metric, label)
                panel.xaxis.set_major_locator(MaxNLocator(integer=True))
            yield Exhibit(name, caption, figure)


def _threshold(comparison: Comparison) -> Iterator[Exhibit]:
    centre = comparison.central("C")
    if centre is None:
        return
    lines = _across(comparison, centre, "threshold")
    figure, (axes,) = panels(1, 3 if lines else 1)
    for name, seeds in comparison.done(centre).items():
        curves = [comparison.stored.arrays(run) for run in seeds.done]
        low, median, high = np.percentile([each["curve/test_loss"] for each in curves], [25, 50, 75], axis=0)
        axes[0].plot(curves[0]["curve/epoch"], median, color=comparison.colours[name], label=literal(name))
        axes[0].fill_between(
            curves[0]["curve/epoch"], low, high, color=comparison.colours[name], alpha=0.2, linewidth=0
        )
    axes[0].set(xscale="log", xlabel="epoch", ylabel=METRICS["test_loss"], title=comparison.title(centre))
    axes[0].xaxis.set_minor_locator(NullLocator())
    axes[0].legend()
    for panel, metric in zip(axes[1:], _BOTH, strict=False):
        _plot(panel, comparison, lines, metric, "threshold")
    yield Exhibit(
        "threshold", "Data set C: the median loss with its quartiles, and mean ± sd by threshold (Fig. 17).", figure
    )


def draw(comparison: Comparison) -> list[Exhibit]:
    return [_learning(comparison), *_robustness(comparison), *_seeds_and_width(comparison), *_threshold(comparison)]
