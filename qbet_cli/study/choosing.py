"""Finding the trained model that a request means."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from qbet_cli.config.identity import Run
from qbet_cli.config.settings import SETTING_KEYS
from qbet_cli.errors import DamagedError, QbetError
from qbet_cli.store.columns import Filters, columns, matches, typed
from qbet_cli.store.rows import StoredRun, best_first, by_configuration
from qbet_cli.study.context import Context
from qbet_cli.study.filtering import column_filters, on_data
from qbet_cli.tasks import kind_of, measured_on, options_of_run

_SHORTEST_ID = 4


class Sort(NamedTuple):
    """The trained models that a command can work on."""

    noun: str
    includes: Callable[[StoredRun], bool]


ANY = Sort("model", lambda run: True)
HYBRID = Sort("hybrid", lambda run: run.spec.model.has_circuit)  # on a backend of qbet's
CLASSIFIER = Sort("model that predicts labels", lambda run: kind_of(run.spec.kind).predicts)
GENERATOR = Sort("molecule generator", lambda run: kind_of(run.spec.kind).generates)


def described_run(run: StoredRun) -> str:
    spec, metric = run.spec, options_of_run(run.spec).goal.metric
    return f"{spec.id} ({spec.task}, {spec.label}, seed {spec.seed}, {metric} {run.result.metrics[metric]:z.4g})"


def with_id(runs: Sequence[StoredRun], start: str) -> list[StoredRun]:
    def fits(spec: Run) -> bool:
        return any(key.startswith(start) for key in (spec.id, spec.model.id, spec.model.stored_id))

    found = [run for run in runs if len(start) >= _SHORTEST_ID and fits(run.spec)]
    if len({run.spec.model.id for run in found}) > 1:
        raise QbetError(f"model={start} fits several models. Give more of the id.")
    return found


def _candidates(context: Context, own: Collection[str]) -> tuple[list[StoredRun], Filters]:
    """The runs with the request's settings, but for those that the command takes for itself."""
    store, request, task = context.store, context.request, context.request.named_task()
    runs = [run for each in store.tasks() if task in (None, each) for run in store.runs(each)]
    not_filters = {*SETTING_KEYS, "experiment"} - {"seed"} | set(own)
    filters = dict(column_filters(request, not_filters, (columns(run.spec) for run in runs), "trained model"))
    runs = [run for run in runs if filters.keys() <= columns(run.spec).keys() and matches(columns(run.spec), filters)]
    if context.settings.model:
        runs = with_id(runs, context.settings.model)
    if context.settings.data and "data" not in own:
        runs, filters["data"] = on_data(runs, context.settings.data), [context.settings.data]
    return runs, ({"task": [task]} if task else {}) | filters


def _refuse_damage(context: Context, runs: Sequence[StoredRun]) -> None:
    """A run whose record is damaged might be the best."""
    folders = {context.store.run(run.spec).path for run in runs if run.status != "done"}
    damaged = [
        text
        for path, text in context.store.damage.items()
        if path.name == "result.json" and (path.parent in folders or not (path.parent / "plan.json").exists())
    ]
    if damaged or (context.store.damage and not runs):
        advice = "Run its qbet train again, or name another model with model=ID."
        raise DamagedError(" ".join([*(damaged or context.store.damage.values()), advice]))


def best_run(runs: Sequence[StoredRun]) -> StoredRun | None:
    """The best seed of the best configuration. Scores on other data do not compare, so of the data trained on last."""
    done = [run for run in runs if run.status == "done" and not run.outdated]
    if not done:
        return None
    last = max(done, key=lambda run: run.record.written).spec
    goal = options_of_run(last).goal
    comparable = [run for run in runs if measured_on(run.spec) == measured_on(last)]
    return best_first(by_configuration(comparable), goal)[0].best_run(goal)


def _current_best(context: Context, runs: list[StoredRun]) -> StoredRun | None:
    """Checks the best against the present code, and then the next if that one is outdated."""
    runs = [run.with_mark(None) if context.store.outdated(run.spec) else run for run in runs]
    while best := best_run(runs):
        context.currency.check_run(best)
        cause = context.store.outdated(best.spec)
        if cause is None:
            return best
        runs = [run.with_mark(cause) if run is best else run for run in runs]
    return None


def chosen_run(context: Context, sort: Sort, among: Sequence[Run] = (), own: Collection[str] = ()) -> StoredRun:
    """`model=`, or else the best on validation that has the typed settings. `among` replaces both."""
    store, named = context.store, None if among else context.settings.model
    filters: Filters
    if among:
        runs, filters = [run for run in store.runs(among[0].task) if run.spec in among], {}
    else:
        runs, filters = _candidates(context, own)
    fitting = [run for run in runs if sort.includes(run) and (named or not run.spec.model.ablate)]
    _refuse_damage(context, fitting)
    done = [run for run in fitting if run.status == "done"]
    if named and not done and any(run.status == "done" for run in runs):
        raise QbetError(f"model={named} is not a {sort.noun}. Choose another id from train.csv.")
    if not done:
        sought = f"finished model={named}" if named else f"trained {sort.noun}"
        settings = f" with {typed(filters)}" if filters else ""
        raise QbetError(
            f"There is no {sought}{settings} in {store.root}. Train one, or name an id from train.csv with model=."
        )
    best = _current_best(context, fitting)
    if best is None:
        return _outdated_but_named(context, done, named)
    if not named and any(run.status == "failed" and run.spec.series == best.spec.series for run in fitting):
        raise QbetError(f"Every trained {sort.noun} has a failed seed, so none is the best. Name one with model=ID.")
    return best


def _outdated_but_named(context: Context, done: Sequence[StoredRun], named: str | None) -> StoredRun:
    """A run that is asked for by its own id may be used, if its weights still compute what they did."""
    run = max(done, key=lambda run: run.record.written)
    check = context.store.check(run.spec)
    if named and run.spec.id.startswith(named) and (check is None or check.runnable):
        return run
    cause = check.outdated if check else run.outdated
    raise QbetError(
        f"Run {run.spec.id} ({run.spec.label}) is outdated: {cause}. Train it again, or undo the edit to the code."
    )
