"""qbet reproduce"""

from qbet_cli.commands.terminal import Terminal, say, say_failures, show_table
from qbet_cli.study.listener import counted
from qbet_cli.study.reproducing import Difference, reproduce
from qbet_cli.study.request import Request


def run(request: Request) -> int:
    found = reproduce(request, Terminal())
    if found is None:
        return 0
    say("\n".join(["", *found.changes]))
    what = f"{counted(found.screenings, 'screened configuration')} and {counted(found.runs, 'run')}"
    if found.halvings:
        what += f", with {counted(found.halvings, 'halving')},"
    if found.differences:
        show_table(Difference._fields, found.differences)
        say(f"{counted(len(found.differences), 'difference')} in {what.rstrip(',')}.")
    else:
        say(f"No differences: {what} match exactly.")
    return say_failures(found.failures) or (1 if found.differences else 0)
