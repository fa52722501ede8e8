"""The SMILES in a cell of a table: without the name after it, the spaces within it, or atom-map numbers."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from qbet_cli.tasks.molecules.chemistry import for_each, judge_string

NO_STRUCTURE, REACTION = "no structure", "a reaction, not a molecule"
_PLACEHOLDERS = {"", "-", "?", "na", "n/a", "#n/a", "<na>", "nan", "none", "null"}
_TOKEN = re.compile(r"\[[^\[\]]*\]|Cl|Br|%\d\d|@@|>>|.")
_ATOM = re.compile(r"\[.+\]|Cl|Br|[BCNOPSFIbcnops]")
_ATOM_MAP = re.compile(r":\d+\]")
_ARROW = re.compile(r"(?<!-)>")  # `->` is a dative bond.


class Row(NamedTuple):
    number: int  # its place in the file, counted from 1
    smiles: str
    fault: str = ""  # why it has no molecule, if that is known before RDKit reads the SMILES
    changes: tuple[str, ...] = ()  # what was done to it


def is_blank(cell: str) -> bool:
    return cell.strip().lower() in _PLACEHOLDERS


def first_word(cell: str) -> str:
    return next(iter(cell.split(maxsplit=1)), "")


def count_smiles(texts: Sequence[str]) -> int:
    return sum(verdict.lenient for verdict in for_each(judge_string, texts, 1))


def _words(cell: str) -> list[str]:
    """A tab always ends the SMILES."""
    return cell.strip().partition("\t")[0].split()


def _leading_tokens(words: list[str]) -> list[str]:
    return list(takewhile(_TOKEN.fullmatch, words))


def _has_atoms_apart(words: list[str]) -> bool:
    """As `C C O` has, and `C 1`, which is methane and its name, has not."""
    return len(words) > 1 and sum(bool(_ATOM.fullmatch(token)) for token in _leading_tokens(words)) > 1


def _smiles(words: list[str], file_is_spaced: bool) -> str:
    """The first word, unless the next ones go on with the SMILES and are not its name."""
    if len(words) < 2:
        return "".join(words)
    whole, tokens = "".join(words), _leading_tokens(words)
    if any(word.startswith(("(", ")", "=", "#")) for word in words[1:]) and count_smiles([whole]):
        return whole
    if len(tokens) > 1 and file_is_spaced:
        return "".join(tokens)
    if len(tokens) > 2 and _has_atoms_apart(words) and count_smiles(["".join(tokens)]):
        return "".join(tokens)
    return words[0]


def _row(number: int, cell: str, file_is_spaced: bool) -> Row:
    if is_blank(cell):
        return Row(number, "", NO_STRUCTURE)
    words, changes = _words(cell), []
    smiles = _smiles(words, file_is_spaced)
    if len(_ARROW.findall(smiles)) == 2 or words[1:2] == [">>"]:
        return Row(number, smiles, REACTION)
    if smiles != words[0]:
        changes.append("read without the spaces between its tokens")
    if _ATOM_MAP.search(smiles):
        smiles = _ATOM_MAP.sub("]", smiles)
        changes.append("read without its atom-map numbers")
    return Row(number, smiles, "", tuple(changes))


def rows_of(cells: Sequence[tuple[int, str]]) -> list[Row]:
    """From each row's number and the text of its SMILES cell."""
    filled = [cell for _, cell in cells if not is_blank(cell)]
    file_is_spaced = 2 * sum(_has_atoms_apart(_words(cell)) for cell in filled) > len(filled)
    return [_row(number, cell, file_is_spaced) for number, cell in cells]
