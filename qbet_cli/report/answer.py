"""Which model to use, and whether its quantum part helps, in plain sentences."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from qbet_cli.config.specs import SECONDS_AN_EXECUTION, USUAL_SHOTS, Backend
from qbet_cli.report.groups import Design
from qbet_cli.report.standings import Contrast, Standings

_RELATIONS = {"ahead": "is ahead of", "behind": "is behind", "equivalent": "is equivalent to"}
ABLATIONS = {
    "frozen": ("Trained angles", "its frozen form"),
    "unentangled": ("Entanglement", "its unentangled form"),
    "twin": ("The circuit", "its twin without one"),
}


def _title(standings: Standings, metric: str) -> str:
    title = standings.options.metrics.get(metric, metric).removesuffix(" (%)")
    return title[0].lower() + title[1:] if title[1:2].islower() else title


def _score(standings: Standings, design: Design, metric: str) -> str:
    mean, sd = design.seeds.mean(metric), design.seeds.sd(metric)
    if mean is None:
        return "unmeasured"
    return f"{mean:.1f}" if sd is None else f"{mean:.1f} ± {sd:.1f}"


def compared(first: str, second: str, contrast: Contrast, margin: float) -> str:
    """Such as "the hybrid is ahead of the classical model: ...", without a full stop."""
    gap = contrast.gap
    if gap is None:
        return f"there is no verdict on {first} against {second}: {contrast.why_not}"
    _, low, high = gap.interval
    figures = f"{gap.value:+z.1f} points (95% interval {low:+.1f} to {high:+.1f})"
    outcome = gap.outcome(margin)
    if outcome == "equivalent":
        return f"{first} {_RELATIONS[outcome]} {second}, within ±{margin:g}: {figures}"
    if outcome != "cannot tell":
        return f"{first} {_RELATIONS[outcome]} {second}: {figures}"
    needed = gap.examples_needed(margin)
    if needed and gap.examples:
        advice = f"About {needed:,} test examples would tell, where there are {gap.examples:,}"
    else:
        advice = "It would take more seeds, and more test examples" if gap.examples else "It would take more seeds"
    return f"we cannot tell {first} from {second}: {figures}. {advice}"


def _recommendation(standings: Standings) -> str:
    best, options = standings.designs[0], standings.options
    spec = standings.recommended.spec
    seeds = f" over {len(best.seeds.done)} seeds" if len(best.seeds.done) > 1 else ""
    root = standings.store.root
    folder = "" if root == Path("outputs").absolute() else f" output_dir={shlex.quote(str(root))}"
    among = (
        f"the best of {len(standings.designs)} on {options.chosen_on}" if len(standings.designs) > 1 else "the only one"
    )
    return (
        f"Use {best.label} ({'hybrid' if best.seeds.hybrid else 'classical'}), {among}: "
        f"{_title(standings, options.headline)} {_score(standings, best, options.headline)}{seeds}. "
        f"To use it: {options.usage} model={spec.id}{folder}"
    )


def _hybrid_against_classical(standings: Standings, hybrid: Design, margin: float, tuned: bool) -> Iterator[str]:
    classical = standings.best(hybrid=False)
    if classical is None:
        yield "No classical model was trained on this data, so nothing shows that the quantum part helps."
        return
    contrast = standings.contrast(hybrid.seeds, classical.seeds)
    first = f"the best hybrid ({hybrid.label}, {_score(standings, hybrid, contrast.metric)})"
    second = f"the best classical model ({classical.label}, {_score(standings, classical, contrast.metric)})"
    yield f"In {_title(standings, contrast.metric)}, {compared(first, second, contrast, margin)}."
    ours, theirs = hybrid.seeds.spec, [each.spec for each in standings.configurations if not each.hybrid]
    stepped = [spec for spec in theirs if spec.model.takes_steps]
    if stepped and not tuned and all(spec.recipe != ours.recipe for spec in stepped):
        yield "No classical network was trained with that hybrid's recipe, so the comparison may not be fair."


def _ablations(standings: Standings, hybrid: Design, margin: float) -> Iterator[str]:
    for kind, ablated in standings.ablations_of(hybrid).items():
        part, form = ABLATIONS[kind]
        contrast = standings.contrast(hybrid.seeds, ablated.seeds)
        second = f"{form} ({_score(standings, ablated, contrast.metric)})"
        yield f"{part}: {compared('the hybrid', second, contrast, margin)}."


def _unpredicted_classes(design: Design) -> Iterator[str]:
    missed = list(dict.fromkeys(name for run in design.seeds.done for name in run.result.never_predicted))
    if missed:
        yield f"On the test set, at least one of its seeds never predicts: {', '.join(missed[:20])}."


def _on_hardware(standings: Standings, hybrid: Design) -> Iterator[str]:
    hardware = hybrid.seeds.done[0].result.hardware
    if hardware:
        circuits = "1 circuit" if hardware.circuits == 1 else f"{hardware.circuits:,} circuits"
        seconds = float(f"{SECONDS_AN_EXECUTION * hardware.circuits * USUAL_SHOTS:.2g}")
        yield (
            f"On hardware, one example takes that hybrid {circuits} on {hardware.qubits} qubits, with "
            f"{hardware.two_qubit_gates:,} two-qubit gates in all: about {seconds:g} s of an IBM QPU at "
            f"{USUAL_SHOTS:,} shots."
        )
    runs = {run.spec.id for run in hybrid.seeds.done}
    found = [
        each for each in standings.evaluations if each.model in runs and each.backend == Backend(shots=USUAL_SHOTS)
    ]
    for record in sorted(found, key=lambda each: -each.examples)[:1]:
        stored = standings.predictions(hybrid.seeds)
        examples = f"{min(record.examples, len(stored[1])):,} test" if stored else f"{record.examples:,}"
        yield (
            f"Simulated with {USUAL_SHOTS:,} shots, one seed's {record.metric.replace('_', ' ')} is "
            f"{record.rows['backend'].metric:.1f}, against {record.rows['exact'].metric:.1f} exactly, "
            f"on {examples} examples."
        )


def answer(standings: Standings, margin: float, tuned: bool) -> list[str]:
    """The model to use comes first. `tuned` says that `select` has chosen each model's rate."""
    lines, hybrid = [_recommendation(standings)], standings.best(hybrid=True)
    lines += _unpredicted_classes(standings.designs[0])
    if hybrid:
        lines += _hybrid_against_classical(standings, hybrid, margin, tuned)
        lines += _ablations(standings, hybrid, margin)
        lines += _on_hardware(standings, hybrid)
    return lines
