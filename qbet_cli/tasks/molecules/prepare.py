"""From a file to distinct, canonical molecules, with an account of every row, and its cache."""

import hashlib
import inspect
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

import numba
import numpy as np
import rdkit

from qbet_cli.config import limits
from qbet_cli.config.specs import NUMERICS, Spec, digest
from qbet_cli.errors import QbetError
from qbet_cli.store.files import write_text
from qbet_cli.tasks.dataset import Dataset, cache_folder, cached, contents_digest, download, existing
from qbet_cli.tasks.molecules.cells import NO_STRUCTURE, REACTION, Row
from qbet_cli.tasks.molecules.chemistry import for_each, judge_string
from qbet_cli.tasks.molecules.reading import Table, read_table

QM9 = (
    "https://deepchemdata.s3-us-west-1.amazonaws.com/datasets/qm9.csv",
    "3e668f8c34e4bc392a90d417a50a5eed3b64b842a817a633024bdc054c68ccb4",
)
READING_CODE = Path(__file__).parent
_SHOWN, _EXAMPLES = 8, 5


def fingerprints(molecules: Iterable[str]) -> np.ndarray:
    """64-bit hashes, so that novelty can be judged without the data."""
    joined = b"".join(hashlib.blake2b(each.encode(), digest_size=8).digest() for each in molecules)
    return np.frombuffer(joined, "<u8")


def _refusal(path: Path, table: Table, bad: list[Row]) -> str:
    """Why a file whose rows are mostly `bad` is refused, with some of them."""
    where = f"the column {table.column} of {path}" if table.column else str(path)
    if 2 * sum(row.fault == REACTION for row in bad) > len(bad):
        problem = f"Most rows of {where} hold reactions, not molecules. Pass their products or reactants, one a row."
    elif table.column:
        problem = f"Most rows of {where} hold no SMILES. Convert them, or name another column with column=."
    elif table.unit == "record":
        problem = f"Most records of {where} hold no molecule that RDKit accepts. Check that it is an SDF."
    else:
        hint = "Put each SMILES first on its line, or give their column the header `smiles`."
        problem = f"Most rows of {where} hold no SMILES. {hint}"
    examples = [f"  {table.unit} {row.number}: {row.smiles[:60] or row.fault!r}" for row in bad[:_EXAMPLES]]
    return "\n".join([problem, *examples])


class Molecules:
    """The usable molecules of a file, each with its first line, and what became of the other rows."""

    def __init__(self, path: Path, column: str | None) -> None:
        table = read_table(path, column)
        self.path, self.rows, self.unit = path, len(table.rows), table.unit
        self.workers = numba.get_num_threads()
        self.lines: dict[str, int] = {}
        self.remarks: dict[str, list[int]] = defaultdict(list)
        verdicts = for_each(judge_string, [row.smiles for row in table.rows], self.workers)
        bad, blank = [], 0
        for row, verdict in zip(table.rows, verdicts, strict=True):
            if row.fault == NO_STRUCTURE:
                blank += 1
            elif row.fault or not verdict.lenient:
                bad.append(row)
            if row.fault or verdict.smiles is None:
                self.remarks[f"left out, {row.fault or verdict.fault}"].append(row.number)
            else:
                self.keep(verdict.smiles, row.number)
                for change in row.changes:
                    self.remarks[change].append(row.number)
        if blank == self.rows > 0 and table.column:
            raise QbetError(f"The column {table.column} of {path} is empty or missing. Name another with column=.")
        if 2 * len(bad) > self.rows - blank:
            raise QbetError("\n".join([_refusal(path, table, bad), *self.account()]))

    def keep(self, smiles: str, line: int) -> bool:
        if self.lines.setdefault(smiles, line) != line:
            self.remarks["left out, the same molecule as another row"].append(line)
        return self.lines[smiles] == line

    def account(self) -> list[str]:
        notes = []
        for remark, lines in self.remarks.items():
            unit = self.unit if len(lines) == 1 else f"{self.unit}s"
            shown = ", ".join(map(str, sorted(lines)[:_SHOWN]))
            more = ", ..." if len(lines) > _SHOWN else ""
            notes.append(f"  {len(lines):,} {remark}: {unit} {shown}{more}")
        return notes

    def ordered(self) -> list[str]:
        """Sorted, so that the order of a file's rows changes nothing."""
        if len(self.lines) < 2:
            raise QbetError("\n".join([f"{self.path} has fewer than 2 usable molecules.", *self.account()]))
        return sorted(self.lines)


def _code_digests(make: Callable[[Molecules], Dataset]) -> list[str]:
    """Of the code that decides what a file gives, so that the cache never outlives an edit to it."""
    others = [Path(inspect.getfile(each)) for each in (make, Dataset, limits)]
    return [hashlib.sha256(path.read_bytes()).hexdigest() for path in [*sorted(READING_CODE.glob("*.py")), *others]]


def prepared(options: Spec, keys: tuple[str, ...], path: str | None, make: Callable[[Molecules], Dataset]) -> Dataset:
    """`make`'s data set for a file, or for QM9, cached by the file, the options in `keys` and the reading code."""
    source, settings = existing(path) if path else download(*QM9), options.plain()
    if source.is_dir():
        raise QbetError(f"{source} is a folder. Pass a table or a list of SMILES, or an SDF, as data=.")
    file = [contents_digest(source), source.suffixes[-2:]]  # The suffixes decide how the contents are read.
    key = [file, [settings.get(key) for key in keys], _code_digests(make), NUMERICS, rdkit.__version__]
    listing = cache_folder() / f"molecules-{digest(key)}.txt"

    def prepare() -> Dataset:
        molecules = Molecules(source, settings.get("column"))
        data = make(molecules)
        data.notes = [f"{len(molecules.lines):,} molecules from {molecules.rows:,} rows.", *molecules.account()]
        if any(len(lines) > _SHOWN for lines in molecules.remarks.values()):
            listed = sorted((line, remark) for remark, lines in molecules.remarks.items() for line in lines)
            write_text(listing, "".join(f"{molecules.unit} {line}: {remark}\n" for line, remark in listed))
            data.notes.append(f"  Every such {molecules.unit} is listed in {listing}")
        return data

    return cached(listing.with_suffix(".npz"), prepare)
