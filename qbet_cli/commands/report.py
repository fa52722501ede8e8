"""qbet report"""

from qbet_cli.commands.terminal import Terminal, say, say_sentences
from qbet_cli.study.reporting import report
from qbet_cli.study.request import Request


def run(request: Request) -> int:
    written = report(request, Terminal())
    if written is None:
        return 0
    for section in written.sections:
        if section.verdict:
            say(f"\n{section.title}  {section.settings}")
        say_sentences(section.verdict)
    say("\n".join(["", *written.notices, f"Report: {written.page}"]))
    return 1 if written.notices else 0
