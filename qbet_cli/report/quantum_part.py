"""Figures of what the best hybrid's quantum part adds, and of what it costs."""

from collections.abc import Iterator
from textwrap import fill

from matplotlib.ticker import LogLocator, NullLocator

from qbet_cli.quantum.sketch import SKETCHES, sketches_in
from qbet_cli.report.answer import ABLATIONS
from qbet_cli.report.circuit_figure import circuit_figure
from qbet_cli.report.figures import label_point, legend_beside
from qbet_cli.report.groups import Design
from qbet_cli.report.standings import Standings
from qbet_cli.tasks.exhibits import COLOURS, Exhibit, literal, panels


def _gaps(standings: Standings, hybrid: Design, margin: float) -> Iterator[Exhibit]:
    classical = standings.best(hybrid=False)
    rivals = {f"against the best classical model, {classical.label}": classical} if classical else {}
    for kind, design in standings.ablations_of(hybrid).items():
        part, form = ABLATIONS[kind]
        rivals[f"{part.lower()}: against {form}"] = design
    contrasts = {name: standings.contrast(hybrid.seeds, design.seeds) for name, design in rivals.items()}
    gaps = {name: contrast.gap for name, contrast in contrasts.items() if contrast.gap}
    if len(gaps) < 2:
        return
    figure, ((axes,),) = panels(1, 1, 7.4, 0.9 + 0.45 * len(gaps))
    axes.axvspan(-margin, margin, color=COLOURS[6], alpha=0.2, linewidth=0)
    axes.axvline(0, color="black", linewidth=0.6)
    for place, gap in enumerate(gaps.values()):
        value, low, high = gap.interval
        axes.errorbar(value, place, xerr=[[value - low], [high - value]], fmt="o", color=COLOURS[0])
    axes.set_yticks(range(len(gaps)), [literal(fill(name, 34)) for name in gaps], fontsize=8)
    verdicts = axes.secondary_yaxis("right")
    verdicts.set_yticks(range(len(gaps)), [gap.outcome(margin) for gap in gaps.values()], fontsize=8)
    verdicts.tick_params(length=0)
    verdicts.spines["right"].set_visible(False)
    title = standings.options.metrics[standings.options.compared].removesuffix(" (%)")
    axes.set(xlabel=f"{title}: the hybrid less the other, in points", ylim=(len(gaps) - 0.5, -0.5))
    caption = (
        f"What the quantum part of {hybrid.label} adds. Bars are 95% intervals of each difference. "
        f"Two models are equivalent if the bar lies within the grey band, ±{margin:g}."
    )
    yield Exhibit("ablations", caption, figure)


def _circuit(standings: Standings, hybrid: Design) -> Iterator[Exhibit]:
    arrays = standings.store.run(hybrid.seeds.done[0].spec).arrays("arrays") or {}
    if SKETCHES in arrays:
        caption = (
            f"The circuit of {hybrid.label}. Orange gates read the input, blue ones have trained angles, and white "
            "ones are fixed. On the right is what is measured on each wire: Pauli operators, or probabilities (p)."
        )
        yield Exhibit("circuit", caption, circuit_figure(sketches_in(arrays[SKETCHES])))


def _cost(standings: Standings, hybrid: Design) -> Iterator[Exhibit]:
    metric = standings.options.compared
    points = {}
    for design in standings.designs:
        hardware, mean = design.seeds.done[0].result.hardware, design.seeds.mean(metric)
        if hardware and mean is not None:
            points[design.label] = hardware.two_qubit_gates, mean
    if len(points) < 2 or hybrid.label not in points:
        return
    figure, ((axes,),) = panels(1, 1, 7.4, 3.4)
    axes.plot(*zip(*points.values(), strict=True), "o", markersize=4.5, color=COLOURS[5], label="hybrids")
    axes.plot(*points[hybrid.label], "o", color=COLOURS[0], label="the best of them on validation")
    classical = standings.best(hybrid=False)
    if classical and classical.seeds.values(metric):
        label = literal(f"the best classical model, {classical.label}")
        axes.axhline(classical.seeds.mean(metric), color=COLOURS[1], linewidth=1, linestyle="dashed", label=label)
    gates = [count for count, _ in points.values()]
    if max(gates) > 20 * min(gates) > 0:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.set(xlabel="two-qubit gates for one example", ylabel=standings.options.metrics[metric], ymargin=0.15)
    legend_beside(figure, axes)
    label_point(axes, hybrid.label, *points[hybrid.label])
    caption = (
        "Each trained hybrid's result against its cost on hardware: the two-qubit gates of all the circuits that one "
        "example needs, before routing to a device."
    )
    yield Exhibit("cost", caption, figure)


def exhibits(standings: Standings, margin: float) -> list[Exhibit]:
    hybrid = standings.best(hybrid=True)
    if hybrid is None:
        return []
    return [*_gaps(standings, hybrid, margin), *_circuit(standings, hybrid), *_cost(standings, hybrid)]
