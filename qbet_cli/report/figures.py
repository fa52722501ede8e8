"""The figures that every task gets."""

from collections.abc import Iterator
from itertools import combinations, cycle
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from qbet_cli.complexity.scores import TOP
from qbet_cli.report import statistics
from qbet_cli.report.groups import Design, ScreeningGroup, TrainingGroup
from qbet_cli.report.tables import cited
from qbet_cli.report.verdict import families, means, score_title, scores
from qbet_cli.store.results import Store
from qbet_cli.tasks.exhibits import COLOURS, Exhibit, literal, panels

_MOST_HYBRIDS, _MOST_CLASSICAL = 5, 3  # learning curves
_DASHES = ("solid", "dashed", "dotted")


def legend_beside(figure: Figure, axes: Any) -> None:
    """Outside the panels, where it hides no data."""
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(handles, [fill(label, 38) for label in labels], loc="outside right upper")


def complexity(group: ScreeningGroup) -> Exhibit:
    rows = group.rows
    shown = [rows[0], rows[len(rows) // 2], rows[-1], *[row for row in rows if not row.hybrid][:1]]
    figure, ((histogram, cdf),) = panels(1, 2, 5.2, 3.1)
    n_bits = rows[0].spec.probe.n_bits
    for row, colour in zip({row.spec.id: row for row in shown}.values(), COLOURS, strict=False):
        levels, counts = np.unique(group.complexities(row), return_counts=True)
        shares, style = counts / counts.sum(), {"color": colour, "linewidth": 1.3}
        edges = np.arange(n_bits, levels[-1] + n_bits, n_bits / 2) - n_bits / 4
        histogram.stairs(np.histogram(levels, edges, weights=shares)[0], edges, **style)
        label = literal(f"{group.labels[row.spec.id]} (AUC {row.scores.auc:.1f})")
        cdf.step([levels[0], *levels, TOP[n_bits]], [0, *shares.cumsum(), 1], where="post", label=label, **style)
    histogram.set(xlabel="LZ76 complexity", ylabel="share of trials", yscale="log")
    cdf.set(xlabel="LZ76 complexity", ylabel="cumulative share", ylim=(0, 1.02))
    legend_beside(figure, cdf)
    caption = (
        "Complexity of the truth tables of the first, middle and last configuration by AUC, and of a classical one. "
        "AUC is the area under the curve on the right."
    )
    return Exhibit("complexity", caption, figure)


def heatmap(group: TrainingGroup) -> Iterator[Exhibit]:
    designs = group.correlated_by("auc")
    if len(designs) < statistics.MIN_POINTS:
        return
    series = {score_title(name): scores(designs, name) for name in ("auc", "exp", "ridge")}
    series |= {title.removesuffix(" (%)"): means(designs, name) for name, title in group.options.metrics.items()}
    series = {title: values for title, values in series.items() if np.ptp(values) > 0}  # NaN fails too.
    if len(series) < 2:
        return
    titles, values = list(series), list(series.values())
    figure, ((axes,),) = panels(1, 1, 2.2 + 0.7 * len(titles), 0.8 + 0.58 * len(titles))
    shades = np.where(np.eye(len(titles)), 1, np.nan)
    for i, j in combinations(range(len(titles)), 2):
        shades[j, i], p = statistics.spearman(values[i], values[j]), statistics.spearman_p(values[i], values[j])
        axes.text(j, i, f"p={p:.2g}" if p >= 0.001 else "p<0.001", ha="center", va="center", fontsize=7.5)
    for (j, i), rho in np.ndenumerate(shades):
        if i <= j:
            axes.text(i, j, f"{rho:.2f}", ha="center", va="center", color="white" if abs(rho) > 0.6 else "black")
    figure.colorbar(axes.imshow(shades, cmap="RdBu", vmin=-1, vmax=1, aspect="auto"), label="Spearman's ρ", shrink=0.85)
    axes.set_xticks(range(len(titles)), [fill(title, 10) for title in titles], fontsize=7.5)
    axes.set_yticks(range(len(titles)), titles)
    caption = (
        f"Spearman correlations over {len(designs)} configurations, "
        f"with p-values in the upper triangle{cited(group.kind, 'heatmap')}."
    )
    yield Exhibit("heatmap", caption, figure)


def label_point(axes: Any, text: str, x: float, y: float) -> None:
    """Above the panel, where it hides no data, with a line down to the point."""
    axes.autoscale_view()
    across = axes.transAxes.inverted().transform(axes.transData.transform((x, y)))[0]
    side = "left" if across < 0.25 else "right" if across > 0.75 else "center"
    line = {"arrowstyle": "-", "linewidth": 0.5, "color": "grey", "relpos": ({"left": 0, "right": 1}.get(side, 0.5), 0)}
    axes.annotate(literal(text), (x, y), (across, 1.03), textcoords="axes fraction", ha=side, size=7.5, arrowprops=line)


def scatter(group: TrainingGroup, score: str) -> Iterator[Exhibit]:
    designs, metric = group.scored_by(score), group.options.headline
    if not designs:
        return
    figure, ((axes,),) = panels(1, 1, 7.4, 3.7)
    series = families([each for each in designs if each.seeds.spec.model.has_circuit])
    series |= {each.label: [each] for each in designs if not each.seeds.spec.model.has_circuit}
    for (label, own), colour, marker in zip(series.items(), cycle(COLOURS), cycle("osD^v")):
        style = {"color": colour, "marker": marker, "markersize": 4.5}
        if not own[0].seeds.hybrid:
            style |= {"marker": "*", "markersize": 10}
        sds = [each.seeds.sd(metric) or 0 for each in own]
        axes.errorbar(scores(own, score), means(own, metric), sds, ls="", elinewidth=0.6, label=literal(label), **style)
    axes.set(xlabel=f"{score_title(score)} at initialisation", ylabel=group.options.metrics[metric], ymargin=0.1)
    label_point(axes, designs[0].label, scores(designs, score)[0], means(designs, metric)[0])
    legend_beside(figure, axes)
    caption = (
        f"Each design's {score_title(score)} before training against its trained result. Bars are the sd over seeds, "
        "stars are classical, and the best on validation is named."
    )
    yield Exhibit("ridge_against_metric" if score == "ridge" else "score_against_metric", caption, figure)


def _curve_styles(group: TrainingGroup) -> list[tuple[Design, dict[str, Any]]]:
    """The best hybrids and the worst in colour, and the classical models in black."""
    hybrids = [each for each in group.designs if each.seeds.hybrid]
    if len(hybrids) > _MOST_HYBRIDS:
        hybrids = [*hybrids[: _MOST_HYBRIDS - 1], hybrids[-1]]
    classical = [each for each in group.designs if not each.seeds.hybrid][:_MOST_CLASSICAL]
    styles = [(each, {"color": colour}) for each, colour in zip(hybrids, COLOURS, strict=False)]
    return styles + [
        (each, {"color": "black", "linestyle": dash}) for each, dash in zip(classical, _DASHES, strict=False)
    ]


def learning(group: TrainingGroup, store: Store) -> Iterator[Exhibit]:
    if not group.designs:
        return
    figure, (axes,) = panels(1, 2, 5.2, 3.1)
    goal = group.options.goal.metric
    for design, style in _curve_styles(group):
        curves = [store.run(run.spec).needed_arrays("arrays") for run in design.seeds.done]
        epochs = curves[0]["curve/epoch"]
        for panel, name in zip(axes, ("loss", goal), strict=True):
            seeds = np.stack([each[f"curve/{name}"] for each in curves])
            panel.plot(epochs, seeds.mean(0), label=literal(design.label), lw=1.2, marker=".", markersize=3, **style)
            panel.fill_between(epochs, seeds.min(0), seeds.max(0), color=style["color"], alpha=0.15, linewidth=0)
    for panel, title in zip(axes, ("Training loss", group.options.metrics[goal]), strict=True):
        panel.set(xlabel="epoch", ylabel=title)
        panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend_beside(figure, axes[1])
    caption = (
        "Learning curves of the best hybrids on validation, the worst, and the classical models. Bands span the seeds."
    )
    yield Exhibit("learning", caption, figure)
