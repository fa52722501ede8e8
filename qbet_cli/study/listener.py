"""How the application tells its caller what it is doing."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


class Listener:
    """This one ignores everything. Override what you want to see."""

    def note(self, text: str) -> None:
        """A sentence or a few: what is stored, what is about to happen, or what the user should know."""

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """A step of the plan, such as the designs that were picked."""

    @contextmanager
    def progress(self, title: str, total: float) -> Iterator[Callable[[float], None]]:
        """Yields a function to call with each amount of work done."""
        yield lambda amount: None

    def agrees(self, question: str) -> bool:
        """Whether the user says yes to spending money."""
        return False


class NotebookListener(Listener):
    """Notes and progress bars through tqdm, which suits notebooks and terminals alike."""

    def note(self, text: str) -> None:
        from tqdm.auto import tqdm

        tqdm.write(text)

    @contextmanager
    def progress(self, title: str, total: float) -> Iterator[Callable[[float], None]]:
        from tqdm.auto import tqdm

        layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed} so far, {remaining} left"
        # The amounts are rounded, and tqdm warns if their sum passes the total.
        total *= 1 + 1e-9
        hidden = False if "ipykernel" in sys.modules else None  # None hides the bar from a log file.
        with tqdm(desc=title, total=total, bar_format=layout, leave=False, smoothing=0.02, disable=hidden) as bar:
            yield bar.update
