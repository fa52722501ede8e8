"""qbet export"""

from qbet_cli.commands.terminal import Terminal, say
from qbet_cli.study.context import Context
from qbet_cli.study.exporting import export
from qbet_cli.study.request import Request


def run(request: Request) -> int:
    for path in export(Context(request, Terminal())):
        say(f"  {path.name}")
    return 0
