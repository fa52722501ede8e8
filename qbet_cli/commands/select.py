"""qbet select"""

from qbet_cli.commands.terminal import Terminal, mean_and_sd, say, say_failures, say_sentences, show_table
from qbet_cli.study.request import Request
from qbet_cli.study.selecting import Selection, select

_MOST_FINALISTS = 5


def _show(selection: Selection) -> None:
    finalists = [row for row in selection.rows if row["role"] == "finalist"]
    lines = []
    for row in selection.rows:
        if row not in finalists[_MOST_FINALISTS:]:
            means = [mean_and_sd(name, row.get(name), row.get(f"{name}_sd")) for name in selection.metrics]
            lines.append([row["role"], row["label"], row["lr"], *means])
    say("\nBest first, each at its best rate: mean ± sd over the seeds")
    show_table(["role", "model", "lr", *selection.metrics], lines)
    say(f"All {len(selection.rows)} models: {selection.csv}. For the figures: qbet report\n")
    say_sentences(selection.answer)


def run(request: Request) -> int:
    selection = select(request, Terminal())
    if selection is None:
        return 0
    _show(selection)
    return say_failures(selection.failures)
