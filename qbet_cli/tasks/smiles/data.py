"""Molecules as rows of token numbers. Token 0 starts a molecule, ends it and pads it."""

import re

import numpy as np

from qbet_cli.tasks.dataset import Dataset, check_size, hold_out
from qbet_cli.tasks.molecules.prepare import Molecules, fingerprints, prepared
from qbet_cli.tasks.smiles import Options

_TOKEN = re.compile(r"\[[^\]]*\]|Cl|Br|%\d\d|%\(\d+\)|.")


def tokenise(smiles: str) -> list[str]:
    return _TOKEN.findall(smiles)


def load(options: Options, path: str | None) -> Dataset:
    def encode(molecules: Molecules) -> Dataset:
        kept = molecules.ordered()
        tokens = [tokenise(smiles) for smiles in kept]
        vocabulary = ["", *sorted({token for each in tokens for token in each})]
        numbers, length = {token: i for i, token in enumerate(vocabulary)}, max(map(len, tokens))
        check_size(f"{molecules.path}, padded to {length} tokens,", 2 * len(kept) * length)
        rows = np.zeros((len(kept), length + 2), np.int16)
        for row, each in zip(rows, tokens, strict=True):
            row[1 : 1 + len(each)] = [numbers[token] for token in each]
        train, val = hold_out(len(kept), options.validation_share)
        facts = {"vocabulary": vocabulary, "positions": length + 1}
        return Dataset({"train": rows[train], "val": rows[val]}, facts, kept={"known": fingerprints(kept)[train]})

    return prepared(options, ("column", "validation_share"), path, encode)
