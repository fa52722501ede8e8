"""qbet sample"""

from qbet_cli.commands.terminal import Terminal, say
from qbet_cli.study.context import Context
from qbet_cli.study.request import Request
from qbet_cli.study.sampling import sample


def run(request: Request) -> int:
    samples = sample(Context(request, Terminal()))
    if samples:
        found = len(samples.molecules)
        say(f"Wrote {found:,}, all valid, distinct and outside the training set, from {samples.drawn:,} samples.")
        if found < samples.asked:
            say("The model gave no more than that. Train it for longer, or on more molecules.")
    return 0
