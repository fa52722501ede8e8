"""The figures that every task gets."""

from collections.abc import Iterator
from itertools import combinations, cycle
from textwrap import fill

import numpy as np
from matplotlib.ticker import MaxNLocator

from qbet_cli.complexity.scores import TOP
from qbet_cli.report import statistics
from qbet_cli.report.groups import Screened, Trained
from qbet_cli.report.tables import cited
from qbet_cli.report.verdict import clusters, values
from qbet_cli.tasks.exhibits import COLOURS, Exhibit, Stored, literal, panels

_MOST_CURVES = 6


def complexity(group: Screened) -> Exhibit:
    shown = [group.rows[0], group.rows[len(group.rows) // 2], group.rows[-1]]
    shown += [row for row in group.rows if row["qsam"] == "classical"]
    figure, ((histogram, cdf),) = panels(1, 2, 4.6, 3.1)
    n_bits = shown[0]["n_bits"]
    for row, colour in zip({row["id"]: row for row in shown}.values(), COLOURS, strict=False):
        levels, counts = np.unique(group.complexities(row), return_counts=True)
        style = {"color": "black" if row["qsam"] == "classical" else colour, "linewidth": 1.3}
        edges = np.arange(n_bits, levels[-1] + n_bits, n_bits / 2) - n_bits / 4
        histogram.stairs(np.histogram(levels, edges, weights=counts / counts.sum())[0], edges, **style)
        label = literal(f"{row['label']} (AUC {row['auc']:.1f})")
        cdf.step(
            [levels[0], *levels, TOP[n_bits]],
            [0, *counts.cumsum() / counts.sum(), 1],
            where="post",
            label=label,
            **style,
        )
    histogram.set(xlabel="LZ76 complexity", ylabel="share of trials", yscale="log")
    cdf.set(xlabel="LZ76 complexity", ylabel="cumulative share", ylim=(0, 1.02))
    cdf.legend(loc="lower right")
    caption = (
        "Complexity of the truth tables of the first, "
        "middle and last configuration and the classical one. AUC is the area under the CDF (Fig. 4)."
    )
    return Exhibit("complexity", caption, figure)


def heatmap(group: Trained) -> Iterator[Exhibit]:
    rows, titles = group.scored_by("auc"), {"auc": "AUC", "exp": "EXP"} | group.kind.metrics
    names = [name for name in titles if len(rows) >= statistics.MIN_POINTS and np.ptp(values(rows, name)) > 0]
    if len(names) < 2:
        return
    figure, ((axes,),) = panels(1, 1, 2.2 + 0.7 * len(names), 0.8 + 0.58 * len(names))
    shades = np.where(np.eye(len(names)), 1, np.nan)
    for i, j in combinations(range(len(names)), 2):
        shades[j, i], p = statistics.spearman(values(rows, names[i]), values(rows, names[j]))
        axes.text(j, i, f"p={p:.2g}" if p >= 0.001 else "p<0.001", ha="center", va="center", fontsize=7.5)
    for (j, i), rho in np.ndenumerate(shades):
        if i <= j:
            axes.text(i, j, f"{rho:.2f}", ha="center", va="center", color="white" if abs(rho) > 0.6 else "black")
    figure.colorbar(axes.imshow(shades, cmap="RdBu", vmin=-1, vmax=1, aspect="auto"), label="Spearman's ρ", shrink=0.85)
    labels = [titles[name].removesuffix(" (%)") for name in names]
    axes.set_xticks(range(len(names)), [fill(label, 10) for label in labels], fontsize=7.5)
    axes.set_yticks(range(len(names)), labels)
    caption = (
        f"Spearman correlations over {len(rows)} configurations, "
        f"with p-values in the upper triangle{cited(group.kind, 'heatmap')}."
    )
    yield Exhibit("heatmap", caption, figure)


def scatter(group: Trained, score: str) -> Iterator[Exhibit]:
    rows, metric = group.scored_by(score), group.kind.headline
    if not rows:
        return
    figure, ((axes,),) = panels(1, 1, 5.6, 3.6)
    series = clusters(rows) | {row["label"]: [row] for row in rows if not row["encoding"]}
    for (label, own), colour, marker in zip(series.items(), cycle(COLOURS), cycle("osD^v")):
        style = (
            {"color": "black", "marker": "*", "markersize": 10}
            if label == "classical"
            else {"color": colour, "marker": marker, "markersize": 4.5}
        )
        sds = [row[f"{metric}_sd"] or 0 for row in own]
        axes.errorbar(
            values(own, score), values(own, metric), sds, linestyle="", elinewidth=0.6, label=literal(label), **style
        )
    axes.set(
        xlabel=f"{score.upper() if score in ('auc', 'exp') else score} at initialisation",
        ylabel=group.kind.metrics[metric],
    )
    axes.legend()
    yield Exhibit("score_against_metric", "The score against the trained result. Bars are the sd over seeds.", figure)


def learning(group: Trained, stored: Stored) -> Iterator[Exhibit]:
    if not group.configs:
        return
    figure, (axes,) = panels(1, 2, 4.6, 3.1)
    hybrids = [row for row in group.configs if row["qsam"] != "classical"]
    shown = (
        hybrids[: _MOST_CURVES - 2]
        + hybrids[_MOST_CURVES - 2 :][-1:]
        + [row for row in group.configs if row["qsam"] == "classical"]
    )
    for row, colour in zip(shown, cycle(COLOURS)):
        curves = [stored.arrays(run) for run in row["done"]]
        style = {
            "color": "black" if row["qsam"] == "classical" else colour,
            "linewidth": 1.2,
            "marker": ".",
            "markersize": 3,
        }
        for panel, name in zip(axes, ("loss", group.kind.select), strict=True):
            seeds = np.stack([each[f"curve/{name}"] for each in curves])
            panel.plot(curves[0]["curve/epoch"], seeds.mean(0), label=literal(row["label"]), **style)
            panel.fill_between(
                curves[0]["curve/epoch"], seeds.min(0), seeds.max(0), color=style["color"], alpha=0.15, linewidth=0
            )
    for panel, title in zip(axes, ("Training loss", group.kind.metrics[group.kind.select]), strict=True):
        panel.set(xlabel="epoch", ylabel=title)
        panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes[1].legend()
    yield Exhibit(
        "learning",
        "Learning curves of the best hybrids on validation, the worst, and the classical model. Bands span the seeds.",
        figure,
    )
