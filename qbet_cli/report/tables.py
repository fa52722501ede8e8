"""The tables that every task gets."""

from collections.abc import Iterator, Sequence
from itertools import chain

from qbet_cli.complexity.scores import ties
from qbet_cli.config.settings import RANKINGS
from qbet_cli.config.specs import Backend
from qbet_cli.report import statistics
from qbet_cli.report.groups import SIZE, Screened, Trained
from qbet_cli.report.verdict import merits, picks_judged, values
from qbet_cli.store.columns import PROBE, Row, described
from qbet_cli.store.results import Record
from qbet_cli.tasks import Kind
from qbet_cli.tasks.exhibits import Exhibit

_AXES = ("qsam", "encoding", "measurement", "init", "reps", "ansatz")
_SCORES = ("auc", "auc_se", "exp", "constant")
_CORRELATIONS = [name + end for name in ("spearman", "kendall") for end in ("", "_low", "_high")]
_JUDGED = ("auc", "auc_nonconstant", "exp", "expressibility", "entanglement", "gradient_variance", "total_params")


def cited(kind: Kind, name: str) -> str:
    return f" ({kind.figure_numbers[name]})" if name in kind.figure_numbers else ""


def _cut(row: Row, names: Sequence[str]) -> Row:
    return {name: row.get(name) for name in names}


def _metrics(kind: Kind) -> list[str]:
    return ["seeds", *(name + end for name in kind.metrics for end in ("", "_sd"))]


def _ends(rows: list[Row], count: int) -> dict[str, list[Row]]:
    return {name: part for name, part in (("top", rows[:count]), ("bottom", rows[count:][-count:])) if part}


def ranking(group: Screened, count: int) -> Iterator[Exhibit]:
    leader = group.complexities(group.rows[0])
    names = [
        "auc",
        "auc_se",
        "tie",
        "exp",
        "constant",
        "auc_nonconstant",
        "attention_params",
        "total_params",
        "qubits",
        "circuits",
    ]
    names = ["rank", "id", "label", *["trials"] * bool(group.rows[0]["race"]), *names]
    for end, rows in _ends(list(group.by_config.values()), count).items():
        marked = (row | {"tie": "yes" if ties(group.complexities(row), leader) else ""} for row in rows)
        caption = f"The {end} {len(rows)} of {len(group.rows)} by AUC. A tie cannot be told from the leader at 95%."
        yield Exhibit(end, caption, [_cut(row, names) for row in marked])


def axes(rows: Sequence[Row], column: str) -> Iterator[Exhibit]:
    hybrids = [row for row in rows if row["encoding"]]
    if len(hybrids) < statistics.MIN_POINTS:
        return
    shares = {axis: statistics.explained([row[axis] for row in hybrids], values(hybrids, column)) for axis in _AXES}
    if table := [{"axis": axis, "variance_explained": share} for axis, share in shares.items() if share is not None]:
        caption = (
            f"The share of the variance of {column} among {len(hybrids)} hybrids that each axis "
            "explains alone, beyond chance. "
            "Shares overlap where axes do: a variant brings its own encoding."
        )
        yield Exhibit("axes", caption, sorted(table, key=lambda row: -row["variance_explained"]))


def trained(group: Trained, count: int) -> Iterator[Exhibit]:
    kind, ranked = group.kind, sorted(group.scored_by("auc"), key=lambda row: row["rank"])
    for end, rows in _ends(ranked, count).items():
        names = ["rank", "config", "label", *_SCORES, *_metrics(kind)]
        yield Exhibit(
            end,
            f"The trained configurations, {end} {len(rows)} by AUC{cited(kind, end)}.",
            [_cut(row, names) for row in rows],
        )
    classical = [row for row in group.configs if not row["qubits"]]
    rows = classical + [row for row in group.configs if row["qubits"]][:count]
    rows += [row for row in group.everything if not row["done"] and not row["ablate"]]
    names = ["config", "label", "attention_params", "parameters", "auc", "exp", *_metrics(kind)]
    caption = f"Classical against hybrid{cited(kind, 'versus')}. The hybrids are the best on validation, in that order."
    if rows:
        yield Exhibit("versus", caption, [_cut(row, names) for row in rows])
    if ablated := [row for row in group.everything if row["ablate"]]:
        parents = {row["label"].removesuffix(f" {row['ablate']}") for row in ablated}
        rows = sorted(
            ablated + [row for row in group.everything if row["label"] in parents], key=lambda row: row["label"]
        )
        caption = "Ablations. If frozen or unentangled does as well, the trained angles or the CNOTs add nothing."
        yield Exhibit("ablations", caption, [_cut(row, ["config", "label", *_metrics(kind)]) for row in rows])


def predictors(group: Trained, rank_by: str, top_k: int) -> Iterator[Exhibit]:
    """Every score, judged on the same configurations."""
    scores = [
        score for score in dict.fromkeys((rank_by, *_JUDGED)) if len(group.scored_by(score)) >= statistics.MIN_POINTS
    ]
    rows = [row for row in group.configs if all(row.get(score) is not None for score in scores)]
    if not scores or len(rows) < statistics.MIN_POINTS:
        return
    metric, k = values(rows, group.kind.headline), picks_judged(len(rows), top_k)
    judged = {f"{score}, {'highest' if RANKINGS[score] else 'lowest'} first": merits(rows, score) for score in scores}
    for first in group.halving["rounds"][:1] if group.halving else ():
        if all(row["config"] in first["values"] for row in rows):
            pilots = [{"pilot": first["values"][row["config"]]} for row in rows]
            judged[f"pilot, {first['share']:.1%} of training"] = group.kind.merit(values(pilots, "pilot"))
    table = []
    for name, score in judged.items():
        row: Row = {"score": name} | dict.fromkeys(_CORRELATIONS)
        if statistics.can_correlate(score, metric):
            row |= zip(_CORRELATIONS, chain(*statistics.rank_correlations(score, metric)), strict=True)
        table.append(row | vars(statistics.picking(score, metric, k)))
    table.append({"score": "at random"} | dict.fromkeys(_CORRELATIONS) | vars(statistics.random_picking(metric, k)))
    caption = (
        f"How well each score ranks {group.kind.headline} over {len(rows)} configurations, "
        "with 95% intervals. Precision is the share "
        f"of its top {k} that are among the {k} best; "
        "regret is how many points the best of them falls short of the best of all."
    )
    yield Exhibit("predictors", caption, table)


def sensitivity(groups: Sequence[Screened], top_k: int) -> Iterator[Exhibit]:
    base, table = groups[0], []
    for other in groups[1:]:
        shared = [config for config in base.by_config if config in other.by_config]
        a, b = (values([group.by_config[config] for config in shared], "auc") for group in (base, other))
        if described(other.rows, PROBE) != described(base.rows, PROBE) and statistics.can_correlate(a, b):
            k = picks_judged(len(shared), top_k)
            row = _cut(other.rows[0], PROBE) | {
                "trials": other.rows[0]["trials"],
                "configurations": len(shared),
                "mean_auc": float(b.mean()),
            }
            table.append(
                row
                | {
                    "spearman": statistics.spearman(a, b)[0],
                    "k": k,
                    "top_k_kept": statistics.picking(b, a, k).precision,
                }
            )
    if table:
        caption = f"How far the ranking under {described(base.rows, (*PROBE, *SIZE))} survives other probes."
        yield Exhibit("probe_sensitivity", caption, sorted(table, key=lambda row: [str(row[key]) for key in PROBE]))


def evaluations(records: Sequence[Record]) -> Exhibit:
    rows = []
    for record in records:
        backend = Backend(**record["backend"])
        titles = {"exact": "exact simulation", "shots": "shot noise alone", "backend": backend.label}
        for name, found in record["rows"].items():
            row = {
                "id": record["id"],
                "model": record["model"],
                "label": record["label"],
                "run_on": titles[name],
                "examples": record["examples"],
            }
            rows.append(
                row
                | {record["metric"]: found["metric"]}
                | {f"{key}_deviation": found[key] for key in ("mean_absolute", "mean_squared")}
            )
    caption = (
        "Trained models on other backends. Deviations are of their outputs from exact simulation; "
        "ibm_fake is simulated noise."
    )
    return Exhibit("evaluations", caption, rows)
