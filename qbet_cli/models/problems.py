"""What a task can ask a network to compute. Tasks and architectures know each other only through these.

A network's input and output both start with the axes (members, batch).
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Images:
    """Raw pixels (channels, height, width) to a logit for each class."""

    shape: tuple[int, ...]
    classes: int
    mean: tuple[float, ...]  # of each channel, over the training images
    std: tuple[float, ...]
    patches: int


@dataclass(frozen=True)
class Features:
    """Standardised numbers to a logit for each class."""

    width: int
    classes: int

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.width,)


@dataclass(frozen=True)
class Sequences:
    """Token numbers to logits of each next token."""

    kinds: int
    length: int


@dataclass(frozen=True)
class Graphs:
    """Noise (tokens, width) to logits of atoms (nodes, atom types) and of bonds (nodes, nodes, bond types)."""

    nodes: int
    atom_types: int
    bond_types: int
    noise_tokens: int
    hidden_widths: tuple[int, ...]


@dataclass(frozen=True)
class Plane:
    """Points (2) to the score 2 p(y = 1) - 1."""


Classification = Images | Features
Problem = Images | Features | Sequences | Graphs | Plane
