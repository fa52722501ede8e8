"""qbet predict"""

from qbet_cli.commands.terminal import Terminal, say
from qbet_cli.study.context import Context
from qbet_cli.study.listener import counted
from qbet_cli.study.predicting import predict
from qbet_cli.study.request import Request

_SHOWN = 12  # classes


def run(request: Request) -> int:
    written = predict(Context(request, Terminal()))
    if written:
        counts = [f"{name} ({count:,})" for name, count in written.counts.most_common(_SHOWN)]
        more = ", ..." if len(written.counts) > _SHOWN else "."
        say(f"Wrote {counted(written.counts.total(), 'row')}. Predicted: {', '.join(counts)}{more}")
    return 0
