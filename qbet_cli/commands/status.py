"""qbet status"""

import time

from qbet_cli.commands.terminal import say, show_table
from qbet_cli.study.listener import counted
from qbet_cli.study.request import Request
from qbet_cli.study.status import SweepStatus, TaskStatus, status

_STATES = ("done", "partial", "failed")


def _sweep_cells(sweep: SweepStatus) -> list[object]:
    record = sweep.record
    date = time.strftime("%Y-%m-%d %H:%M", time.localtime(record.written))
    counts = [sweep.configurations[state] for state in _STATES]
    return [record.title, date, sweep.state, f"{record.trials:,}", *counts, f"{sweep.trials_stored:,}", sweep.settings]


def _show(task: TaskStatus) -> None:
    say(f"\n{task.task}")
    if task.sweeps:
        headers = ["sweep", "date", "state", "trials", *_STATES, "trials stored", "settings"]
        show_table(headers, map(_sweep_cells, task.sweeps))
    if task.runs:
        counts = [f"{task.runs[state]:,} {state}" for state in _STATES]
        if task.runs["paused"]:
            counts.append(f"{task.runs['paused']:,} paused as pilots")
        if task.runs["outdated"]:
            counts.append(f"{task.runs['outdated']:,} outdated")
        say(f"{counted(task.runs.total(), 'run')}: {', '.join(counts)}")
    for text in task.problems:
        say(f"  {text}")
    if task.evaluations:
        done, partial = task.evaluations["done"], task.evaluations["partial"]
        say(f"{counted(done + partial, 'evaluation')}: {done} done, {partial} partial")


def run(request: Request) -> int:
    found = status(request)
    say(
        f"Results in {found.root}"
        if found.tasks
        else f"There are no results in {found.root}. Start with `qbet screen -m`."
    )
    for task in found.tasks:
        _show(task)
    for text in found.damage:
        say(f"{text} The command that made it will recompute it.")
    return 0
