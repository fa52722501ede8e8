"""The XOR study's line charts: learning, robustness, seeds, width and threshold."""

from collections.abc import Iterable, Iterator
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator, NullLocator

from qbet_cli.store.columns import Row
from qbet_cli.tasks.exhibits import COLOURS, Exhibit, literal, panels
from qbet_cli.tasks.xor import KIND
from qbet_cli.tasks.xor.study import Setting, Study

Lines = dict[str, dict[Any, list[Row]]]  # for each line, the runs at each x
_BOTH = ("test_accuracy", "test_loss")
_MOST_MODELS = 12


def _lines(points: Iterable[tuple[str, Any, list[Row]]]) -> Lines:
    lines: Lines = {}
    for name, x, runs in points:
        lines.setdefault(name, {})[x] = runs
    return {name: line for name, line in lines.items() if len(line) > 1}


def _across(study: Study, centre: Setting | None, key: str) -> Lines:
    return _lines(
        (name, x, runs) for x, setting in study.along(centre, key) for name, runs in study.done(setting).items()
    )


def _plot(axes: Any, study: Study, lines: Lines, metric: str, label: str) -> None:
    for i, (name, line) in enumerate(lines.items()):
        values = [[run[metric] for run in runs] for runs in line.values()]
        sds = [np.std(each, ddof=1) if len(each) > 1 else 0 for each in values]
        style = {"color": study.colours.get(name, COLOURS[i % len(COLOURS)]), "marker": "osD^v"[i % 5], "markersize": 4}
        axes.errorbar(
            list(line), [np.mean(each) for each in values], sds, label=literal(name), capsize=2, linewidth=1, **style
        )
    axes.set(xlabel=label, ylabel=KIND.metrics[metric])
    axes.legend()


def _learning(study: Study) -> Exhibit:
    models = list(study.done(study.main).items())[:_MOST_MODELS]
    columns = min(len(models), 4)
    bands = -(-len(models) // columns)
    figure, axes = panels(2 * bands, columns, 2.2 + 0.8 / columns, 2.0)
    pairs = [axes[2 * band : 2 * band + 2, column] for band in range(bands) for column in range(columns)]
    for pair, (name, runs) in zip(pairs, models, strict=False):
        curves = [study.stored.arrays(run) for run in runs]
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
    return Exhibit("learning", f"Learning curves of every seed on {study.title(study.main)} (Fig. 8).", figure)


def _robustness(study: Study) -> Iterator[Exhibit]:
    centre, main = study.central("B"), study.done(study.main)
    by_shots = (
        (name.replace(f" ({runs[0]['shots']} shots)", ""), str(runs[0]["shots"] or "analytic"), runs)
        for name, runs in main.items()
    )
    charts = {
        "noise σ": _across(study, centre, "sigma"),
        "points in a cluster": _across(study, centre, "per_cluster"),
        "shots": _lines(by_shots),
    }
    if charts := {label: lines for label, lines in charts.items() if lines}:
        figure, (axes,) = panels(1, len(charts))
        for panel, (label, lines) in zip(axes, charts.items(), strict=True):
            _plot(panel, study, lines, "test_accuracy", label)
        yield Exhibit("robustness", "Robustness: mean ± sd over seeds (Fig. 9).", figure)


def _seeds_and_width(study: Study) -> Iterator[Exhibit]:
    main = study.done(study.main)
    widest = max(map(len, main.values()))
    seeds = _lines((name, run["seed"], [run]) for name, runs in main.items() if len(runs) == widest for run in runs)
    widths = _lines((name.replace(f" h={runs[0]['width']}", ""), runs[0]["width"], runs) for name, runs in main.items())
    for name, lines, label, caption in (
        ("seeds", seeds, "seed", "Sensitivity to the initial weights (Fig. 10)."),
        ("width", widths, "hidden units", "The perceptron's width: mean ± sd over seeds (Fig. 14)."),
    ):
        if lines:
            figure, (axes,) = panels(1, 2, 4.4)
            for panel, metric in zip(axes, _BOTH, strict=True):
                _plot(panel, study, lines, metric, label)
                panel.xaxis.set_major_locator(MaxNLocator(integer=True))
            yield Exhibit(name, caption, figure)


def _threshold(study: Study) -> Iterator[Exhibit]:
    centre = study.central("C")
    if centre is None:
        return
    lines = _across(study, centre, "threshold")
    figure, (axes,) = panels(1, 3 if lines else 1)
    for name, runs in study.done(centre).items():
        curves = [study.stored.arrays(run) for run in runs]
        low, median, high = np.percentile([each["curve/test_loss"] for each in curves], [25, 50, 75], axis=0)
        axes[0].plot(curves[0]["curve/epoch"], median, color=study.colours[name], label=literal(name))
        axes[0].fill_between(curves[0]["curve/epoch"], low, high, color=study.colours[name], alpha=0.2, linewidth=0)
    axes[0].set(xscale="log", xlabel="epoch", ylabel=KIND.metrics["test_loss"], title=study.title(centre))
    axes[0].xaxis.set_minor_locator(NullLocator())
    axes[0].legend()
    for panel, metric in zip(axes[1:], _BOTH, strict=False):
        _plot(panel, study, lines, metric, "threshold")
    yield Exhibit(
        "threshold", "Data set C: the median loss with its quartiles, and mean ± sd by threshold (Fig. 17).", figure
    )


def draw(study: Study) -> list[Exhibit]:
    return [_learning(study), *_robustness(study), *_seeds_and_width(study), *_threshold(study)]
