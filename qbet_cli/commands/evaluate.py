"""qbet evaluate"""

import sys
from contextlib import suppress
from functools import cache

from qbet_cli.commands.picking import named_model, recipes_for
from qbet_cli.commands.request import Request
from qbet_cli.commands.terminal import counted, say, show_table
from qbet_cli.config.settings import Point
from qbet_cli.errors import QbetError
from qbet_cli.quantum.backends import check_installed
from qbet_cli.training.evaluation import Evaluation
from qbet_cli.training.trained import Trained

_EXAMPLES, _SLOW_EXAMPLES = 200, 8


def _evaluate(trained: Trained, point: Point) -> None:
    settings, backend = point.settings, point.backend
    check_installed(backend.name)
    slow = backend.name not in ("native", "pennylane")
    examples = settings.examples or (_SLOW_EXAMPLES if slow else _EXAMPLES)
    evaluation = Evaluation(trained, backend, examples, settings.repeat, settings.data)

    @cache
    def approve() -> None:
        answer = "yes" if settings.confirm else "no"
        if not settings.confirm and sys.stdin.isatty():
            with suppress(EOFError):
                answer = input("This uses paid hardware time. Go on? [y/N] ")
        if answer.strip().lower() not in ("y", "yes"):
            raise QbetError("No new job was sent: backend=ibm uses paid hardware time. Agree with confirm=true.")

    if not (record := evaluation.stored()):
        circuits, sent = evaluation.exact[1], len(evaluation.folder.records("job-*"))
        shots = (
            f" x {backend.shots:,} shots = {circuits * backend.shots:,} shots in all" if backend.shots else ", exactly"
        )
        say(
            f"New, on {backend.label}: {counted(circuits, 'circuit')}{shots}."
            + f" {counted(sent, 'job')} already sent." * bool(sent)
        )
        if settings.dry_run:
            return
        if backend.name == "ibm" and not sent:
            approve()
        record = evaluation.run(approve)
    else:
        say(f"Stored, on {backend.label}. repeat={settings.repeat + 1} measures afresh.")
    titles = {"exact": "exact simulation", "shots": "shot noise alone", "backend": backend.label}
    show_table(
        ["", f"{record['metric']} (%)", "mean absolute deviation", "mean squared deviation"],
        (
            [titles[name], f"{row['metric']:.1f}", f"{row['mean_absolute']:.4g}", f"{row['mean_squared']:.3g}"]
            for name, row in record["rows"].items()
        ),
    )
    for job in record["jobs"][:1]:
        say(
            f"Device {job['device']}, optimisation level {job['optimization_level']}, first layout {job['layouts'][0]}."
        )
    say(
        f"The metric is on at most {counted(examples, 'example')}. "
        f"Stored in {evaluation.folder.path}; qbet report draws it."
    )


def run(request: Request) -> int:
    trained = named_model(request, "hybrid", own=("backend", "shots"))
    points = recipes_for(request, trained.run.task, [trained.run.model])
    say(f"Model {trained}")
    for point in points:
        _evaluate(trained, point)
    return 0
