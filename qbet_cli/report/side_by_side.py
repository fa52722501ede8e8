"""The models of one data set side by side, as a figure and as a table."""

from collections.abc import Iterator
from textwrap import fill

import numpy as np
from scipy.special import stdtrit

from qbet_cli.report.groups import Design
from qbet_cli.report.standings import Standings
from qbet_cli.store.columns import Columns
from qbet_cli.tasks.exhibits import COLOURS, Exhibit, literal, metric_columns, panels

_MOST_HYBRIDS, _MOST_CLASSICAL = 6, 7  # in the figure
_COLOURS = {"hybrid": COLOURS[0], "classical": COLOURS[1], "ablation": COLOURS[6]}


def _side(design: Design) -> str:
    return "ablation" if design.seeds.spec.model.ablate else "hybrid" if design.seeds.hybrid else "classical"


def _with_ablations(standings: Standings, designs: list[Design]) -> list[Design]:
    return [each for design in designs for each in (design, *standings.ablations_of(design).values())]


def _half_width(standings: Standings, design: Design) -> float:
    """Of the 95% interval of one model's mean: its seeds' noise and, for an accuracy, the test set's sampling."""
    values = design.seeds.values(standings.options.compared)
    seeds = np.var(values, ddof=1) / len(values) if len(values) > 1 else 0.0
    found = standings.predictions(design.seeds)
    if found is None:
        return float(stdtrit(len(values) - 1, 0.975) * seeds**0.5) if len(values) > 1 else 0.0
    right, labels = (found[0] == found[1]).mean(0), found[1]
    balanced = standings.options.compared.endswith("balanced_accuracy")
    parts = [right[labels == label] for label in np.unique(labels)] if balanced else [right]
    # One more right and one more wrong example keep the interval of a perfect score from closing.
    sampling = sum(np.var([*part, 0, 1]) / (len(part) + 2) for part in parts) * (100 / len(parts)) ** 2
    freedom = (sampling + seeds) ** 2 / (sampling**2 / max(1, len(labels) - 1) + seeds**2 / max(1, len(values) - 1))
    return float(stdtrit(freedom, 0.975) * (sampling + seeds) ** 0.5)


def figure(standings: Standings) -> Iterator[Exhibit]:
    metric = standings.options.compared
    hybrids = [each.config for each in standings.designs if each.seeds.hybrid][:_MOST_HYBRIDS]
    classical = [each.config for each in standings.designs if not each.seeds.hybrid][:_MOST_CLASSICAL]
    shown = _with_ablations(standings, [each for each in standings.designs if each.config in hybrids + classical])
    shown = [design for design in shown if design.seeds.values(metric)]
    if len(shown) < 2:
        return
    drawn, ((axes,),) = panels(1, 1, 7.4, 1.0 + 0.3 * len(shown))
    for place, design in enumerate(shown):
        values, side = design.seeds.values(metric), _side(design)
        mean, half = np.mean(values), _half_width(standings, design)
        reach = [[min(half, mean)], [min(half, 100 - mean)]]
        first_of_its_side = side not in map(_side, shown[:place])
        axes.errorbar(mean, place, xerr=reach, fmt="o", color=_COLOURS[side], label=side if first_of_its_side else None)
        axes.plot(values, [place + 0.27] * len(values), "|", color=_COLOURS[side], markersize=4.5)
    axes.set_yticks(range(len(shown)), [literal(fill(design.label, 44)) for design in shown], fontsize=8)
    axes.set(xlabel=standings.options.metrics[metric], ylim=(len(shown) - 0.4, -0.6))
    axes.grid(axis="x", alpha=0.25)
    drawn.legend(loc="outside upper right", ncols=3)
    caption = (
        f"The best hybrid and classical models, in their order on {standings.options.chosen_on}, each at its best "
        "recipe. Bars are 95% intervals of each mean, and ticks are seeds. A verdict rests on the interval "
        "of a difference."
    )
    yield Exhibit("models", caption, drawn)


def _line(standings: Standings, design: Design) -> Columns:
    spec, result = design.seeds.spec, design.seeds.done[0].result
    recipe = f"lr={spec.recipe.lr:g} epochs={spec.recipe.epochs}" if spec.model.takes_steps else result.tuned
    line = {"config": design.config, "label": design.label, "kind": _side(design), "recipe": recipe}
    return line | {"parameters": result.parameters} | metric_columns(design.seeds, standings.options.metrics)


def table(standings: Standings) -> Exhibit:
    rows = [_line(standings, design) for design in _with_ablations(standings, standings.designs)]
    return Exhibit("standings", f"Every model at its best recipe, best on {standings.options.chosen_on} first.", rows)
