"""The tables that every task gets."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from qbet_cli.complexity.scores import ties
from qbet_cli.config.model import Model
from qbet_cli.config.settings import RANKINGS
from qbet_cli.report import statistics
from qbet_cli.report.groups import Design, ScreeningGroup, TrainingGroup
from qbet_cli.report.verdict import means, merits, picks_judged, scores
from qbet_cli.store.columns import PROBE, Columns, columns, described
from qbet_cli.store.records import EvaluationRecord
from qbet_cli.store.rows import ScreenRow
from qbet_cli.tasks import Kind
from qbet_cli.tasks.exhibits import Exhibit, metric_columns

_CORRELATIONS = [name + end for name in ("spearman", "kendall") for end in ("", "_low", "_high")]
_JUDGED = (
    "auc",
    "auc_nonconstant",
    "exp",
    "ridge",
    "expressibility",
    "entanglement",
    "gradient_variance",
    "total_params",
)


def cited(kind: Kind, name: str) -> str:
    return f" ({kind.figure_numbers[name]})" if name in kind.figure_numbers else ""


def _ends[T](rows: list[T], count: int) -> dict[str, list[T]]:
    ends = {"top": rows[:count], "bottom": rows[count:][-count:]}
    return {name: part for name, part in ends.items() if part}


def _scores(row: Design | ScreenRow, *names: str) -> Columns:
    return {name: row.score(name) for name in names}


def ranking(group: ScreeningGroup, count: int) -> Iterator[Exhibit]:
    leader = group.complexities(group.rows[0])
    for end, rows in _ends(group.rows, count).items():
        table = []
        for row in rows:
            line = {"rank": group.ranks[row.spec.model.id], "id": row.spec.id, "label": group.labels[row.spec.id]}
            if row.race:
                line["trials"] = row.scores.trials
            line |= _scores(row, "auc", "auc_se")
            line["tie"] = "yes" if ties(group.complexities(row), leader, len(group.rows)) else ""
            line |= _scores(row, "exp", "constant", "auc_nonconstant", "attention_params", "total_params")
            table.append(line | _scores(row, "qubits", "circuits"))
        caption = (
            f"The {end} {len(rows)} of {len(group.rows)} by AUC. A tie cannot be told from the leader "
            "at 95%, allowing for the number of designs."
        )
        yield Exhibit(end, caption, table)


def axes(models: Sequence[Model], values: np.ndarray, name: str) -> Iterator[Exhibit]:
    """How much of the differences in `values` each setting accounts for, among the models with circuits."""
    kept = [i for i, model in enumerate(models) if model.has_circuit]
    if len(kept) < statistics.MIN_POINTS:
        return
    rows, table = [models[i].columns() for i in kept], []
    for axis in dict.fromkeys(axis for i in kept for axis in models[i].reads):
        share = statistics.explained([row.get(axis) for row in rows], values[kept])
        if share is not None:
            table.append({"axis": axis, "variance_explained": share})
    caption = (
        f"The share of the variance of {name} among {len(kept)} hybrids that each axis explains alone, "
        "beyond chance. Shares overlap where axes do: a variant brings its own encoding."
    )
    if table:
        yield Exhibit("axes", caption, sorted(table, key=lambda row: row["variance_explained"], reverse=True))


def _line(group: TrainingGroup, design: Design, between: Columns) -> Columns:
    return (
        {"config": design.config, "label": design.label} | between | metric_columns(design.seeds, group.options.metrics)
    )


def _sizes(design: Design) -> Columns:
    result = design.seeds.done[0].result if design.seeds.done else None
    return {name: getattr(result, name, None) for name in ("attention_params", "parameters")}


def trained(group: TrainingGroup, count: int) -> Iterator[Exhibit]:
    ranks = group.screening.ranks if group.screening else {}
    for end, designs in _ends(sorted(group.scored_by("auc"), key=lambda each: ranks[each.config]), count).items():
        table = [
            {"rank": ranks[each.config]} | _line(group, each, _scores(each, "auc", "auc_se", "exp", "constant"))
            for each in designs
        ]
        yield Exhibit(end, f"The trained configurations, {end} {len(designs)} by AUC{cited(group.kind, end)}.", table)
    shown = [each for each in group.designs if not each.seeds.hybrid]
    shown += [each for each in group.designs if each.seeds.hybrid][:count]
    shown += [each for each in group.everything if not (each.seeds.done or each.seeds.spec.model.ablate)]
    if shown:
        caption = f"Classical against hybrid{cited(group.kind, 'versus')}, each side best on validation first."
        yield Exhibit(
            "versus", caption, [_line(group, each, _sizes(each) | _scores(each, "auc", "exp")) for each in shown]
        )
    ablated = [each for each in group.everything if each.seeds.spec.model.ablate]
    if ablated:
        parents = {each.seeds.spec.model.but(ablate=None).id for each in ablated}
        shown = sorted(
            ablated + [each for each in group.everything if each.config in parents], key=lambda each: each.label
        )
        caption = "Ablations. If one does as well as the whole model, what it lacks adds nothing."
        yield Exhibit("ablations", caption, [_line(group, each, {}) for each in shown])


def predictors(group: TrainingGroup, rank_by: str, top_k: int) -> Iterator[Exhibit]:
    """Every score, judged on the same configurations."""
    names = [
        name for name in dict.fromkeys((rank_by, *_JUDGED)) if len(group.correlated_by(name)) >= statistics.MIN_POINTS
    ]
    usable = [{each.config for each in group.correlated_by(name)} for name in names]
    designs = [each for each in group.designs if all(each.config in configs for configs in usable)]
    if not names or len(designs) < statistics.MIN_POINTS:
        return
    metric, k = means(designs, group.options.headline), picks_judged(len(designs), top_k)
    judged = {f"{name}, {'highest' if RANKINGS[name] else 'lowest'} first": merits(designs, name) for name in names}
    first = group.halving.rounds[0] if group.halving and group.halving.rounds else None
    if first and all(each.config in first.values for each in designs):
        pilots = np.array([first.values[each.config] for each in designs])
        judged[f"pilot, {first.share:.1%} of training"] = group.options.goal.merit(pilots)
    table = []
    for name, score in judged.items():
        row: Columns = {"score": name} | dict.fromkeys(_CORRELATIONS)
        if statistics.can_correlate(score, metric):
            row |= zip(_CORRELATIONS, chain(*statistics.rank_correlations(score, metric)), strict=True)
        table.append(row | vars(statistics.picking(score, metric, k)))
    table.append({"score": "at random"} | dict.fromkeys(_CORRELATIONS) | vars(statistics.random_picking(metric, k)))
    caption = (
        f"How well each score ranks {group.options.headline} over {len(designs)} configurations, with 95% intervals. "
        f"Precision is the share of its top {k} that are among the {k} best; "
        "regret is how many points the best of them falls short of the best of all."
    )
    yield Exhibit("predictors", caption, table)


def sensitivity(groups: Sequence[ScreeningGroup], top_k: int) -> Iterator[Exhibit]:
    base, table = groups[0], []
    for other in groups[1:]:
        shared, first = [config for config in base.by_config if config in other.by_config], other.rows[0]
        a, b = (scores([group.by_config[config] for config in shared], "auc") for group in (base, other))
        if first.spec.probe != base.rows[0].spec.probe and statistics.can_correlate(a, b):
            k = picks_judged(len(shared), top_k)
            row = {name: columns(first.spec)[name] for name in PROBE}
            row |= {"trials": first.scores.trials, "configurations": len(shared), "mean_auc": float(b.mean())}
            row |= {"spearman": statistics.spearman(a, b), "k": k, "top_k_kept": statistics.picking(b, a, k).precision}
            table.append(row)
    if table:
        spec = base.rows[0].spec
        caption = f"How far the ranking under {described([spec], (*PROBE, *spec.model.size))} survives other probes."
        yield Exhibit("probe_sensitivity", caption, sorted(table, key=lambda row: [str(row[name]) for name in PROBE]))


def evaluation_rows(records: Sequence[EvaluationRecord]) -> list[Columns]:
    return [
        {
            "id": record.id,
            "model": record.model,
            "label": record.label,
            "run_on": record.title(name),
            "examples": record.examples,
            record.metric: found.metric,
            "mean_absolute_deviation": found.mean_absolute,
            "mean_squared_deviation": found.mean_squared,
        }
        for record in records
        for name, found in record.rows.items()
    ]


def evaluations(records: Sequence[EvaluationRecord]) -> Exhibit:
    caption = (
        "Trained models on other backends. Deviations are of their outputs from exact simulation; "
        "ibm_fake is simulated noise."
    )
    return Exhibit("evaluations", caption, evaluation_rows(records))
