"""`report`: the stored results that a request means, as a page or as figures."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from qbet_cli.config.settings import SETTING_KEYS, Settings
from qbet_cli.errors import QbetError
from qbet_cli.store.columns import matches, screen_columns, train_columns, typed
from qbet_cli.store.results import Store
from qbet_cli.store.rows import StoredRun
from qbet_cli.study.estimates import in_words, timed, total_from_a_sample
from qbet_cli.study.filtering import column_filters, on_data
from qbet_cli.study.listener import Listener, counted
from qbet_cli.study.ranking import find_sweep
from qbet_cli.study.request import Request

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from qbet_cli.report.sections import Section
    from qbet_cli.report.task_results import TaskResults

_OWN = ("output_dir", "dry_run", "top_k", "rank_by", "margin", "experiment")
_NOT_COLUMNS = ("device", "threads", "force", "task", "data", "seeds", "from")
_DEFAULT_ROWS = 10


@dataclass(frozen=True)
class Report:
    page: Path
    sections: list[Section]
    notices: list[str]  # of damaged files


def _first_seeds(runs: list[StoredRun], count: object) -> list[StoredRun]:
    """Of each configuration, wherever its seeds start."""
    if not isinstance(count, int):
        raise QbetError("seeds= takes a whole number.")
    seeds: dict[str, set[int]] = {}
    for run in runs:
        if not run.outdated:
            seeds.setdefault(run.spec.series, set()).add(run.spec.seed)
    return [run for run in runs if run.outdated or run.spec.seed in sorted(seeds[run.spec.series])[:count]]


def _results(request: Request, store: Store, listener: Listener) -> list[TaskResults]:
    from qbet_cli.report.task_results import TaskResults

    if not store.tasks():
        raise QbetError(f"There are no results in {store.root}. Run `qbet screen -m` first, or name their output_dir=.")
    named = request.axes.get("task") or [request.only(_OWN).named_task()]
    sweep = find_sweep(store, named[0], request.given("from")) if request.given("from") else None
    tasks = [sweep.task] if sweep else [task for task in store.tasks() if named == [None] or task in named]
    everything = [TaskResults.read(store, task, sweep) for task in tasks]
    screened = [screen_columns(row) for each in everything for row in each.screen_rows]
    trained = [train_columns(run) for each in everything for run in each.runs]
    not_filters = {*_OWN, *_NOT_COLUMNS, *(key for key in SETTING_KEYS if key in request.standing and key != "seed")}
    filters = dict(column_filters(request, not_filters, screened + trained, "stored result"))
    if "trials" in filters:
        filters["requested_trials"] = filters.pop("trials")
    # A filter that only training has, and that no run passes, is a mistake even though screenings pass it.
    on_training = request.typed_here(filters.keys() - {name for row in screened for name in row})
    kept = []
    for results in everything:
        rows = [row for row in results.screen_rows if matches(screen_columns(row), filters)]
        runs = [run for run in results.runs if matches(train_columns(run), filters)]
        if request.given("data"):
            runs = on_data(runs, request.given("data"))
        if "seeds" in request.axes:
            runs = _first_seeds(runs, request.given("seeds"))
        if runs or (rows and not on_training):
            kept.append(TaskResults(store, results.task, results.sweeps, rows, runs))
            configurations = counted(len({row.spec.id for row in rows}), "screened configuration")
            listener.note(f"{results.task}: {configurations} and {counted(len(runs), 'run')} stored.")
    if not kept:
        asked = typed(request.without(_OWN).axes)
        advice = (
            f"has {asked}. See `qbet status` for what is stored." if asked else "is complete. Run its command again."
        )
        raise QbetError(" ".join([*store.damage.values(), f"No result in {store.root} {advice}"]))
    return kept


def _sections(tasks: list[TaskResults], settings: Settings) -> list[Section]:
    from qbet_cli.report.sections import sections_of

    rows = settings.top_k if isinstance(settings.top_k, int) else _DEFAULT_ROWS
    return [section for each in tasks for section in sections_of(each, settings.rank_by, rows, settings.margin)]


def _seconds(tasks: list[TaskResults], settings: Settings) -> float:
    """Drawing the figures, twice each, is most of it."""
    from matplotlib.figure import Figure

    sections = _sections(tasks, settings)
    drawn = [each.content for section in sections for each in section.exhibits if isinstance(each.content, Figure)]
    return total_from_a_sample(drawn, [2] * len(drawn), lambda figure: timed(lambda: figure.savefig(io.BytesIO())))


def report(request: Request, listener: Listener) -> Report | None:
    """None in a dry run."""
    settings = request.only(_OWN).settings()
    store = Store(settings.output_dir)
    tasks = _results(request, store, listener)
    if settings.dry_run:
        listener.note(in_words(_seconds(tasks, settings)))
        return None

    from qbet_cli.report.manifest import manifest_of
    from qbet_cli.report.page import styled, write_report

    with styled():
        sections, manifest = _sections(tasks, settings), manifest_of(tasks)
        notices = [
            f"{text} It is left out; the command that made it will recompute it." for text in store.damage.values()
        ]
        titles = {name: title for each in tasks for name, title in each.titles.items()}
        page = write_report(store.folder("report"), sections, titles, manifest, notices)
    return Report(page, sections, notices)


def figures(request: Request, listener: Listener) -> dict[str, Figure]:
    """The report's figures, by the names of their files. Nothing is written."""
    from matplotlib.figure import Figure

    from qbet_cli.report.page import styled

    settings = request.only(_OWN).settings()
    with styled():
        sections = _sections(_results(request, Store(settings.output_dir), listener), settings)
    exhibits = {f"{section.name}-{each.name}": each.content for section in sections for each in section.exhibits}
    return {name: content for name, content in exhibits.items() if isinstance(content, Figure)}
