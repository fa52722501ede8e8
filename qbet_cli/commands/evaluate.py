"""qbet evaluate"""

from qbet_cli.commands.terminal import Terminal, say, show_table
from qbet_cli.study.context import Context
from qbet_cli.study.evaluating import FinishedEvaluation, evaluate
from qbet_cli.study.listener import counted
from qbet_cli.study.request import Request


def _show(finished: FinishedEvaluation) -> None:
    record = finished.record
    rows = [
        [record.title(name), f"{row.metric:.1f}", f"{row.mean_absolute:.4g}", f"{row.mean_squared:.3g}"]
        for name, row in record.rows.items()
    ]
    show_table(["", f"{record.metric} (%)", "mean absolute deviation", "mean squared deviation"], rows)
    if record.jobs:
        job = record.jobs[0]
        say(f"Device {job.device}, optimisation level {job.optimization_level}, first layout {job.layouts[0]}.")
        if job.instance:
            say(f"Instance {job.instance} ({job.plan} plan), {counted(len(record.jobs), 'job')}.")
    examples = counted(record.examples, "example")
    say(f"The metric is on at most {examples}. Stored in {finished.folder}; qbet report draws it.")


def run(request: Request) -> int:
    for finished in evaluate(Context(request, Terminal())):
        _show(finished)
    return 0
