"""From a file to distinct, canonical molecules, with an account of every row, and its cache."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

import numba
import numpy as np
import rdkit

from qbet_cli.config.specs import NUMERICS, Spec, digest
from qbet_cli.errors import QbetError
from qbet_cli.store.files import write_text
from qbet_cli.tasks.dataset import Dataset, cache_folder, cached, contents_digest, download, existing
from qbet_cli.tasks.molecules.chemistry import for_each, judge_string
from qbet_cli.tasks.molecules.reading import read_smiles

QM9 = (
    "https://deepchemdata.s3-us-west-1.amazonaws.com/datasets/qm9.csv",
    "3e668f8c34e4bc392a90d417a50a5eed3b64b842a817a633024bdc054c68ccb4",
)
_SHOWN = 8


def fingerprints(molecules: Iterable[str]) -> np.ndarray:
    """64-bit hashes, so that novelty can be judged without the data."""
    joined = b"".join(hashlib.blake2b(each.encode(), digest_size=8).digest() for each in molecules)
    return np.frombuffer(joined, "<u8")


class Molecules:
    """The usable molecules of a file, each with its first line, and what became of the other rows."""

    def __init__(self, path: Path, column: str | None) -> None:
        rows = read_smiles(path, column)
        self.path, self.rows, self.workers = path, len(rows), numba.get_num_threads()
        self.lines: dict[str, int] = {}
        self.remarks: dict[str, list[int]] = defaultdict(list)
        verdicts = for_each(judge_string, [text for _, text in rows], self.workers)
        for (line, _), verdict in zip(rows, verdicts, strict=True):
            if verdict.smiles is None:
                self.remarks[f"left out, {verdict.fault}"].append(line)
            else:
                self.keep(verdict.smiles, line)
        if 2 * sum(verdict.lenient for verdict in verdicts) < len(rows):
            hint = "Put each SMILES first on its line, or give their column the header `smiles`."
            raise QbetError("\n".join([f"Most rows of {path} hold no SMILES. {hint}", *self.account()]))

    def keep(self, smiles: str, line: int) -> bool:
        if self.lines.setdefault(smiles, line) != line:
            self.remarks["left out, the same molecule as another row"].append(line)
        return self.lines[smiles] == line

    def account(self) -> list[str]:
        return [
            f"  {len(lines):,} {remark}: line{'s' * (len(lines) > 1)} {', '.join(map(str, sorted(lines)[:_SHOWN]))}"
            + ", ..." * (len(lines) > _SHOWN)
            for remark, lines in self.remarks.items()
        ]

    def ordered(self) -> list[str]:
        """Sorted, so that the order of a file's rows changes nothing."""
        if len(self.lines) < 2:
            raise QbetError("\n".join([f"{self.path} has fewer than 2 usable molecules.", *self.account()]))
        return sorted(self.lines)


def prepared(options: Spec, keys: tuple[str, ...], path: str | None, make: Callable[[Molecules], Dataset]) -> Dataset:
    """`make`'s data set for a file, or for QM9, cached by the file's contents and the options in `keys`."""
    source, settings = existing(path) if path else download(*QM9), options.plain()
    if source.is_dir():
        raise QbetError(f"{source} is a folder. Pass a CSV, TSV, .smi or text file of SMILES as data=.")
    key = [contents_digest(source), make.__module__, [settings.get(key) for key in keys], NUMERICS, rdkit.__version__]
    listing = cache_folder() / f"molecules-{digest(key)}.txt"

    def prepare() -> Dataset:
        molecules = Molecules(source, settings.get("column"))
        data = make(molecules)
        data.notes = [f"{len(molecules.lines):,} molecules from {molecules.rows:,} rows.", *molecules.account()]
        if any(len(lines) > _SHOWN for lines in molecules.remarks.values()):
            listed = sorted((line, remark) for remark, lines in molecules.remarks.items() for line in lines)
            write_text(listing, "".join(f"line {line}: {remark}\n" for line, remark in listed))
            data.notes.append(f"  Every such line is listed in {listing}")
        return data

    return cached(listing.with_suffix(".npz"), prepare)
