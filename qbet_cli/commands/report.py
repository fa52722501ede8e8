"""qbet report"""

from textwrap import fill

from qbet_cli.commands.terminal import Terminal, say
from qbet_cli.study.reporting import report
from qbet_cli.study.request import Request


def run(request: Request) -> int:
    written = report(request, Terminal())
    if written is None:
        return 0
    for section in written.sections:
        if section.verdict:
            say(f"\n{section.title}  {section.settings}")
        for line in section.verdict:
            say(fill(line, 110, initial_indent="- ", subsequent_indent="  "))
    say("\n".join(["", *written.notices, f"Report: {written.page}"]))
    return 1 if written.notices else 0
