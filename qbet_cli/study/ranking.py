"""Which screened configurations to train."""

from typing import NamedTuple

from qbet_cli.config.groups import DESIGN_GROUPS, group_option
from qbet_cli.config.labels import as_typed
from qbet_cli.config.model import Model, design_settings
from qbet_cli.config.settings import RANKINGS, SELECTION_SWEEP
from qbet_cli.errors import DamagedError, QbetError
from qbet_cli.store.columns import PROBE, Columns, Filters, columns, matches, typed
from qbet_cli.store.records import SweepRecord
from qbet_cli.store.results import Store
from qbet_cli.store.rows import ScreenRow, by_rank
from qbet_cli.study.context import Context
from qbet_cli.study.listener import counted
from qbet_cli.study.request import Request, root
from qbet_cli.study.shells import recipes_for, task_baselines, with_data_of

DEFAULT_CONTROLS = 4


class Pick(NamedTuple):
    model: Model
    role: str = ""
    rank: int | None = None
    score: float | None = None
    hybrid: bool = False


class RankedSweep(NamedTuple):
    record: SweepRecord
    rows: list[ScreenRow]
    ranked: list[Pick]


def find_sweep(store: Store, task: str | None, name: str | None) -> SweepRecord:
    """The last complete sweep. A single configuration, or `select`'s own sweep, counts only if there is no other."""
    sweeps = [sweep for sweep in store.sweeps(task) if sweep.complete]
    if store.damage:
        raise DamagedError(" ".join([*store.damage.values(), "Run its qbet screen again, or delete the file."]))
    if not sweeps:
        of_task, command = (f" of {task}", f"qbet screen task={task} -m") if task else ("", "qbet screen -m")
        raise QbetError(f"There is no complete sweep{of_task} in {store.root}. Run `{command}` first.")
    if name is None:
        return sorted(sweeps, key=lambda sweep: (len(sweep.specs) > 1, sweep.name != SELECTION_SWEEP))[-1]
    named = [sweep for sweep in sweeps if name == sweep.name or (len(name) >= 4 and sweep.id.startswith(name))]
    if not named:
        known = ", ".join(dict.fromkeys(sweep.title for sweep in sweeps))
        raise QbetError(f"There is no complete sweep from={name}. Choose from: {known}.")
    return named[-1]


def _design_filters(context: Context) -> Filters:
    """Design settings narrow a sweep, since its models are trained exactly as they were screened."""
    roots = {*design_settings(), "n_bits", "probe"}
    filters = {key: values for key, values in context.request.axes.items() if root(key) in roots}
    for key, values in filters.items():
        if "." in key and key not in PROBE and ".options." not in key:
            raise QbetError(f"top_k trains models exactly as screened, so {key} cannot be set. Screen with it first.")
        if key in DESIGN_GROUPS:
            for value in values:
                group_option(key, value)
    return filters


def _one_probe(sweep: SweepRecord, rows: list[ScreenRow], usual: Columns) -> list[ScreenRow]:
    """Where a sweep has several probes, seeds or backends, the rows with the usual ones."""
    for name in (*PROBE, "seed", "backend", "shots"):
        if name in ("backend", "shots"):  # Only a model with circuits has these.
            values = {row.spec.id: columns(row.spec)[name] for row in rows if row.spec.model.has_circuit}
        else:
            values = {row.spec.id: columns(row.spec)[name] for row in rows if columns(row.spec)[name] is not None}
        found = list(dict.fromkeys(values.values()))
        if len(found) > 1 and usual[name] not in found:
            listed = ",".join(map(as_typed, found))
            raise QbetError(f"Sweep {sweep.id} has {name}={listed}, which do not rank together. Name one.")
        if len(found) > 1:
            rows = [row for row in rows if values.get(row.spec.id, usual[name]) == usual[name]]
    return rows


def ranked_rows(context: Context, sweep: SweepRecord) -> list[ScreenRow]:
    """The sweep's rows that pass the request's filters and can be ranked together, best AUC first."""
    filters = _design_filters(context)
    context.currency.current_screenings(sweep.task)
    rows = [row for row in context.store.rows_of(sweep) if matches(columns(row.spec), filters)]
    if not rows:
        raise QbetError(
            f"No configuration of sweep {sweep.id} has {typed(filters)}. Screen them first, or drop the filter."
        )
    for row in (row for row in rows if row.outdated):
        raise QbetError(
            f"Sweep {sweep.title} is outdated, as the code has changed: for {row.spec.label}, {row.outdated}. "
            "Run its qbet screen again."
        )
    shell = recipes_for(with_data_of(context.request, sweep), [rows[-1].spec.model])[0]
    usual = columns(shell.screening()) | {"backend": shell.backend.name, "shots": shell.backend.shots}
    return sorted(_one_probe(sweep, rows, usual), key=by_rank)


def ranking(rows: list[ScreenRow], rank_by: str) -> list[Pick]:
    """Those that have the score, best first. Among equals, they keep their order."""
    scored = [row for row in rows if row.score(rank_by) is not None]
    if rank_by != "auc":
        scored.sort(key=lambda row: row.score(rank_by) or 0, reverse=RANKINGS[rank_by])
    return [Pick(row.spec.model, "", rank, row.score(rank_by), row.hybrid) for rank, row in enumerate(scored, 1)]


def ranked_sweep(context: Context) -> RankedSweep:
    rank_by = context.settings.rank_by
    sweep = find_sweep(context.store, context.request.named_task(), context.settings.sweep)
    rows = ranked_rows(context, sweep)
    ranked = ranking(rows, rank_by)
    if not ranked:
        setting = "ridge" if rank_by == "ridge" else "circuit_scores"
        raise QbetError(f"Sweep {sweep.id} has no {rank_by}. Run its qbet screen again with {setting}=true.")
    context.listener.note(
        f"Sweep {sweep.title} of {sweep.task}, {sweep.trials:,} trials: {counted(len(ranked), 'configuration')} "
        f"ranked by {rank_by}, {'highest' if RANKINGS[rank_by] else 'lowest'} first."
    )
    return RankedSweep(sweep, rows, ranked)


def with_baselines(picks: list[Pick], ranked: list[Pick], request: Request) -> list[Pick]:
    """The picks' own baselines and the task's or, if there are none, the sweep's classical models."""
    baselines = [baseline for pick in picks for baseline in pick.model.baselines()] + task_baselines(request)
    baselines = baselines or [pick.model for pick in ranked if not (pick.hybrid or pick.model.has_own_code)]
    chosen, screened = {pick.model.id: pick for pick in picks}, {pick.model.id: pick for pick in ranked}
    for model in baselines:
        chosen.setdefault(model.id, screened.get(model.id, Pick(model))._replace(role="baseline"))
    return list(chosen.values())


def controls(picks: list[Pick], ranked: list[Pick], count: int) -> list[Pick]:
    """Evenly spread over what is not yet picked, ending on its last place."""
    taken = {pick.model.id for pick in picks}
    rest = [pick for pick in ranked if pick.model.id not in taken]
    count = min(count, len(rest))
    return [rest[len(rest) * i // count - 1]._replace(role="control") for i in range(1, count + 1)]


def choose(context: Context, ranked: list[Pick]) -> list[Pick]:
    settings = context.settings
    top = len(ranked) if settings.top_k == "all" else int(settings.top_k or 0)
    picks = [pick._replace(role="top") for pick in ranked[:top]]
    picks += [pick._replace(role="bottom") for pick in ranked[max(top, len(ranked) - settings.bottom_k) :]]
    picks = with_baselines(picks, ranked, context.request)
    return picks + controls(picks, ranked, DEFAULT_CONTROLS if settings.controls is None else settings.controls)


def best_by_ridge(picks: list[Pick], ranked: list[Pick], ridge: dict[str, float], count: int) -> list[Pick]:
    """Those of the best hybrids that are not yet picked."""
    hybrids = [pick for pick in ranked if pick.hybrid and pick.model.id in ridge]
    best, taken = sorted(hybrids, key=lambda pick: -ridge[pick.model.id])[:count], {pick.model.id for pick in picks}
    return [pick._replace(role="ridge") for pick in best if pick.model.id not in taken]
