"""What a block's tokens may see, and three shortcuts that spare it work.

Each shortcut gives what the whole block gives, as long as only attention mixes tokens.
tests/test_models.py checks that.
"""

from dataclasses import dataclass, field

from qbet_cli.kernels.tiles import Tokens, new_like
from qbet_cli.models import ops

ALL = slice(None)


class Memory:
    """One block's keys and values so far, while a sequence is drawn token by token."""

    def __init__(self, room: int) -> None:
        self.room, self.length = room, 0
        self.held: list[Tokens] = []

    def extended(self, k: Tokens, v: Tokens) -> list[Tokens]:
        """All keys and values. The places past `length` are zero, and the causal mask hides them."""
        if not self.held:
            self.held = [new_like(each, self.room).zero_() for each in (k, v)]
        start, self.length = self.length, self.length + k.shape[-2]
        for held, new in zip(self.held, (k, v), strict=True):
            held[..., start : self.length, :] = new
        return self.held


@dataclass
class View:
    causal: bool = False  # a token sees only itself and those before it
    rows: slice = field(default_factory=lambda: ALL)  # shortcut: only these outputs are read; never with a mask
    choices: Tokens | None = None  # shortcut: the input is a table of distinct tokens, and these bits pick from it
    memory: Memory | None = None  # shortcut: the input holds only the newest tokens
    _taken: dict[int, tuple[Tokens, Tokens]] = field(default_factory=dict)

    def first(self) -> int | None:
        """The position of the first query under the causal mask, or None without a mask."""
        if not self.causal:
            return None
        return self.memory.length if self.memory else 0

    def tokens(self, x: Tokens) -> Tokens:
        """Each sample's own tokens."""
        return x if self.choices is None else ops.choose(x, self.choices)

    def queries(self, x: Tokens) -> Tokens:
        """Those of them whose outputs are read."""
        if self.rows == ALL:
            return self.tokens(x)
        if id(x) not in self._taken:  # Attention and the residual ask for the same rows.
            self._taken[id(x)] = x, ops.take_rows(self.tokens(x), self.rows)
        return self._taken[id(x)][1]
