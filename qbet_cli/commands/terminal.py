"""Tables and progress. Both are plain text when the output is not a terminal."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from textwrap import fill

from rich import box
from rich.console import Console
from rich.table import Table
from tqdm import tqdm

from qbet_cli.study.listener import Listener, NotebookListener

_LOG_SECONDS = 30
_MOST_ROWS, _HEAD, _TAIL = 40, 25, 8  # of a table on a terminal


def say(text: str = "") -> None:
    print(text, flush=True)


def say_sentences(sentences: Iterable[str]) -> None:
    """A command at the end of a sentence gets a line of its own, so that it can be copied."""
    for sentence in sentences:
        text, _, command = sentence.partition(": qbet ")
        say(fill(text + (":" if command else ""), 110, initial_indent="- ", subsequent_indent="  "))
        if command:
            say(f"    qbet {command}")


def mean_and_sd(metric: str, mean: float | None, sd: float | None) -> str:
    digits = 4 if metric.endswith(("loss", "mse")) else 2
    if mean is None:
        return ""
    return f"{mean:.{digits}f}" if sd is None else f"{mean:.{digits}f} ± {sd:.{digits}f}"


def show_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [["" if cell is None else str(cell) for cell in row] for row in rows]
    live = sys.stdout.isatty()
    hidden = len(cells) - _HEAD - _TAIL if live and len(cells) > _MOST_ROWS else 0
    if hidden:
        cells[_HEAD:-_TAIL] = [["..."] * len(headers)]
    table = Table(box=box.SIMPLE_HEAD if live else None, pad_edge=False)
    for i, header in enumerate(headers):
        numeric = all(not row[i].strip("0123456789.,-+±=e%/ ") for row in cells)
        table.add_column(header, justify="right" if numeric else "left", overflow="fold", no_wrap=numeric)
    for row in cells:
        table.add_row(*row)
    Console(markup=False, emoji=False, highlight=False, width=None if live else 400, force_terminal=live).print(table)
    if hidden:
        say(f"{hidden:,} rows are not shown. A pipe, such as `| less`, gets them all.")


def say_failures(failures: Mapping[str, str]) -> int:
    """Returns the exit status."""
    if not failures:
        return 0
    lines = [f"\n{len(failures):,} failed:", *(f"  {what}: {why}" for what, why in failures.items())]
    print("\n".join(lines), file=sys.stderr)
    return 1


class Terminal(Listener):
    def note(self, text: str) -> None:
        say(text)

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        show_table(headers, rows)

    def agrees(self, question: str) -> bool:
        try:
            return sys.stdin.isatty() and input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
        except EOFError:
            return False

    @contextmanager
    def progress(self, title: str, total: float) -> Iterator[Callable[[float], None]]:
        """A bar, or in a log a line every half minute."""
        if sys.stderr.isatty():
            with NotebookListener().progress(title, total) as advance_bar:
                yield advance_bar
            return
        began = said = time.monotonic()
        done = 0.0

        def advance(amount: float) -> None:
            nonlocal done, said
            done += amount
            now = time.monotonic()
            if now - said > _LOG_SECONDS and done:
                left = tqdm.format_interval(max(0, (now - began) * (total - done) / done))
                print(f"{title}: {done / total:.0%}, {left} left", file=sys.stderr, flush=True)
                said = now

        yield advance
