"""qbet report"""

from pathlib import Path
from textwrap import fill

from qbet_cli.commands.request import Request
from qbet_cli.commands.terminal import counted, say
from qbet_cli.config.settings import RANKINGS
from qbet_cli.errors import QbetError
from qbet_cli.store.columns import typed
from qbet_cli.store.results import Store

_OWN = ("output_dir", "dry_run", "top_k", "rank_by", "experiment")
_IGNORED = ("device", "threads", "force")
_DEFAULT_ROWS = 10


def run(request: Request) -> int:
    filters = {key: values for key, values in request.axes.items() if key not in (*_OWN, *_IGNORED)}
    own = request.but(drop=tuple(key.partition(".")[0] for key in filters))
    settings = own.settings()
    store = Store(settings.output_dir)
    if settings.rank_by not in RANKINGS:
        raise QbetError(f"rank_by={settings.rank_by} is not a score. Choose from: {', '.join(RANKINGS)}.")
    if not store.tasks():
        raise QbetError(f"There are no results in {store.root}. Run `qbet screen -m` first, or name their output_dir=.")
    if task := own.named_task():
        filters.setdefault("task", [task])
    if "trials" in filters:
        filters["requested_trials"] = filters.pop("trials")
    if "data" in filters:
        filters["data"] = [path and str(Path(path).expanduser().absolute()) for path in filters["data"]]
    if not all(isinstance(count, int) for count in filters.get("seeds", [])):
        raise QbetError("seeds= takes a whole number.")

    from qbet_cli.report.groups import TaskResults

    names = [task for task in store.tasks() if task in filters.get("task", [task])]
    tasks = [TaskResults(store, task, filters) for task in names if store.sweeps(task) or any(store.runs(task))]
    if tasks and (
        unknown := filters.keys()
        - {"seeds", "data", "task", "requested_trials"}.union(*(each.columns for each in tasks))
    ):
        raise QbetError(
            f"No stored result has a setting {min(unknown)}. Filters are columns of screen.csv and train.csv."
        )
    # A filter that only training has, and that no run passes, is a mistake even though screenings pass it.
    on_runs = (
        filters.keys() - {"task", "seeds", "data"} - {key for each in tasks for row in each.screen_rows for key in row}
    )
    tasks = [each for each in tasks if each.runs or (each.screen_rows and not on_runs)]
    if not tasks:
        asked = typed(filters)
        advice = (
            f"has {asked}. See `qbet status` for what is stored."
            if asked
            else "is complete. Run its command again to finish it."
        )
        raise QbetError(" ".join([*store.damage.values(), f"No result in {store.root} {advice}"]))
    for each in tasks:
        screened = counted(len({row["id"] for row in each.screen_rows}), "screened configuration")
        say(f"{each.task}: {screened} and {counted(len(each.runs), 'run')} stored.")
    if settings.dry_run:
        return 0

    from qbet_cli.report.manifest import manifest_of
    from qbet_cli.report.page import styled, write_report
    from qbet_cli.report.sections import sections_of

    with styled():
        rows = settings.top_k if isinstance(settings.top_k, int) else _DEFAULT_ROWS
        sections = [section for each in tasks for section in sections_of(each, settings.rank_by, rows)]
        manifest = manifest_of(tasks)
        notices = [
            f"{text} It is left out; the command that made it will recompute it." for text in store.damage.values()
        ]
        titles = {name: title for each in tasks for name, title in each.kind.metrics.items()}
        page = write_report(store.folder("report"), sections, titles, manifest, notices)
    for section in (each for each in sections if each.verdict):
        say(f"\n{section.title}  {section.settings}")
        for line in section.verdict:
            say(fill(line, 110, initial_indent="- ", subsequent_indent="  "))
    say("\n".join(["", *notices, f"Report: {page}"]))
    return int(bool(notices))
