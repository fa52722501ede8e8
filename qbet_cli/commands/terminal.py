"""Tables and progress. Both are plain text when the output is not a terminal."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from tqdm import tqdm

from qbet_cli.store.results import Store

_LOG_SECONDS = 30


def say(text: str = "") -> None:
    print(text, flush=True)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def show_table(headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    cells = [["" if cell is None else str(cell) for cell in row] for row in rows]
    live = sys.stdout.isatty()
    table = Table(box=box.SIMPLE_HEAD if live else None, pad_edge=False)
    for i, header in enumerate(headers):
        numeric = all(not row[i].strip("0123456789.,-+±=e%/ ") for row in cells)
        table.add_column(header, justify="right" if numeric else "left", overflow="fold", no_wrap=numeric)
    for row in cells:
        table.add_row(*row)
    Console(markup=False, emoji=False, highlight=False, width=None if live else 400, force_terminal=live).print(table)


def say_skipped(skipped: Counter[str]) -> None:
    for reason, count in skipped.items():
        say(f"Skipped {count:,} {reason}")


def say_damage(store: Store, consequence: str) -> None:
    for text in store.damage.values():
        say(f"{text} {consequence}")
    store.damage.clear()


def say_failures(failures: Mapping[str, str]) -> int:
    """Returns the exit status."""
    if failures:
        print(
            f"\n{len(failures):,} failed:",
            *(f"  {what}: {why}" for what, why in failures.items()),
            sep="\n",
            file=sys.stderr,
        )
    return int(bool(failures))


@contextmanager
def progress(title: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yields a function to call with each amount of work done."""
    if sys.stderr.isatty():
        layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed} so far, {remaining} left"
        with tqdm(
            desc=title, total=total * (1 + 1e-9), bar_format=layout, leave=False, smoothing=0.02, miniters=0
        ) as bar:
            yield bar.update
        return
    began = said = time.monotonic()
    done = 0.0

    def advance(amount: float) -> None:
        nonlocal done, said
        done += amount
        if (now := time.monotonic()) - said > _LOG_SECONDS and done:
            left = tqdm.format_interval(max(0, (now - began) * (total - done) / done))
            print(f"{title}: {done / total:.0%}, {left} left", file=sys.stderr, flush=True)
            said = now

    yield advance
