"""Which screened configurations to train."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from qbet_cli.config.design import baseline_of
from qbet_cli.config.settings import RANKINGS, Settings
from qbet_cli.config.specs import TRANSFORMERS, Model, Screening
from qbet_cli.errors import DamagedError, QbetError
from qbet_cli.store.columns import PROBE, Row, by_rank, matches, typed
from qbet_cli.store.results import Record, Store
from qbet_cli.store.tables import sweep_rows

DEFAULT_CONTROLS = 4


class Pick(NamedTuple):
    model: Model
    role: str
    rank: int | None = None
    score: float | None = None


def find_sweep(store: Store, task: str | None, name: str | None) -> Record:
    """The last complete sweep. A single configuration counts only if there is nothing larger."""
    sweeps = [sweep for sweep in store.sweeps(task) if sweep["complete"]]
    if store.damage:
        raise DamagedError(" ".join([*store.damage.values(), "Run its qbet screen again, or delete the file."]))
    if not sweeps:
        what = f"qbet screen{f' task={task}' if task else ''} -m"
        raise QbetError(
            f"There is no complete sweep{f' of {task}' if task else ''} in {store.root}. Run `{what}` first."
        )
    if name is None:
        return ([sweep for sweep in sweeps if len(sweep["specs"]) > 1] or sweeps)[-1]
    named = [sweep for sweep in sweeps if name == sweep["name"] or (len(name) >= 4 and sweep["id"].startswith(name))]
    if not named:
        known = ", ".join(dict.fromkeys(sweep["name"] or sweep["id"] for sweep in sweeps))
        raise QbetError(f"There is no complete sweep from={name}. Choose from: {known}.")
    return named[-1]


def ranking(sweep: Record, filters: Mapping[str, list[Any]], defaults: Row, rank_by: str) -> list[Pick]:
    """The sweep's models that pass the filters, best first. `defaults` choose among several probes."""
    if rank_by not in RANKINGS:
        raise QbetError(f"rank_by={rank_by} is not a score. Choose from: {', '.join(RANKINGS)}.")
    rows = [row for row in sweep_rows(sweep) if matches(row, filters)]
    if not rows:
        raise QbetError(
            f"No configuration of sweep {sweep['id']} has {typed(filters)}. Screen them first, or drop the filter."
        )
    for key in (*PROBE, "seed", "backend", "shots"):
        circuits = key in ("backend", "shots")  # A classical model has neither.
        judged = [row for row in rows if row[key] is not None or key == "shots" if row["qubits"] or not circuits]
        if len(found := {row[key] for row in judged}) > 1:
            if defaults[key] not in found:
                raise QbetError(
                    f"Sweep {sweep['id']} has {key}={','.join(map(str, found))}, which do not rank together. Name one."
                )
            others = {row["id"] for row in judged if row[key] != defaults[key]}
            rows = [row for row in rows if row["id"] not in others]
    rows = [row for row in rows if row.get(rank_by) is not None]
    if not rows:
        raise QbetError(f"Sweep {sweep['id']} has no {rank_by}. Run its qbet screen again with circuit_scores=true.")
    rows.sort(key=by_rank)
    if rank_by != "auc":
        rows.sort(key=lambda row: row[rank_by], reverse=RANKINGS[rank_by])
    models = {spec.id: spec.model for spec in (Screening(**each) for each in sweep["specs"])}
    return [Pick(models[row["id"]], "", rank, row[rank_by]) for rank, row in enumerate(rows, 1)]


def with_baselines(picks: list[Pick], ranked: list[Pick]) -> list[Pick]:
    if picks and picks[0].model.architecture in TRANSFORMERS:
        baselines = [baseline_of(pick.model) for pick in picks]
    else:
        baselines = [pick.model for pick in ranked if not pick.model.has_circuit]
    chosen, screened = {pick.model.id: pick for pick in picks}, {pick.model.id: pick for pick in ranked}
    for model in baselines:
        chosen.setdefault(model.id, screened.get(model.id, Pick(model, ""))._replace(role="baseline"))
    return list(chosen.values())


def controls(picks: list[Pick], ranked: list[Pick], count: int) -> list[Pick]:
    """Evenly spread over what is not yet picked, ending on its last place."""
    taken = {pick.model.id for pick in picks}
    rest = [pick for pick in ranked if pick.model.id not in taken]
    count = min(count, len(rest))
    return [rest[len(rest) * i // count - 1]._replace(role="control") for i in range(1, count + 1)]


def choose(ranked: list[Pick], settings: Settings) -> list[Pick]:
    top = len(ranked) if settings.top_k == "all" else int(settings.top_k or 0)
    picks = [pick._replace(role="top") for pick in ranked[:top]]
    picks += [pick._replace(role="bottom") for pick in ranked[max(top, len(ranked) - settings.bottom_k) :]]
    picks = with_baselines(picks, ranked)
    return picks + controls(picks, ranked, DEFAULT_CONTROLS if settings.controls is None else settings.controls)
