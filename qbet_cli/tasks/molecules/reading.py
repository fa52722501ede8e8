"""The rows of a molecule file: a text table or list, a Parquet table, or an SDF."""

import io
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow
import pyarrow.parquet
from rdkit import Chem, rdBase

from qbet_cli.config.limits import MAX_SMILES_LENGTH
from qbet_cli.errors import QbetError
from qbet_cli.tasks.dataset import check_size
from qbet_cli.tasks.molecules.cells import Row, rows_of
from qbet_cli.tasks.molecules.text import read_text, smiles_columns
from qbet_cli.tasks.molecules.unpacking import unpack


class Table(NamedTuple):
    rows: list[Row]
    unit: str  # what the rows' numbers count: line, row or record
    column: str | None  # the title of the SMILES column, if there is one


def _parquet_column(path: Path, titles: list[str], wanted: str | None) -> str:
    found = [titles[i] for i in smiles_columns(titles, wanted)]
    if len(found) > 1:
        raise QbetError(f"{path}: several columns may hold SMILES ({', '.join(found)}). Name one with column=.")
    if not found:
        raise QbetError(f"{path} has no column {wanted or 'smiles'}. Name one with column=: {', '.join(titles[:20])}.")
    return found[0]


def _parquet(path: Path, data: bytes, wanted: str | None) -> Table:
    cells: list[str] = []
    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(data))
        column = _parquet_column(path, file.schema_arrow.names, wanted)
        size = 8 * file.metadata.num_rows
        check_size(path, size)
        for batch in file.iter_batches(1024, columns=[column]):
            texts = batch[column].cast(pyarrow.string()).fill_null("")
            size += texts.nbytes
            check_size(path, size)
            cells += texts.to_pylist()
    except (pyarrow.ArrowException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise QbetError(f"{path} is truncated, or is not a Parquet table of text ({cause}). Save it again.") from error
    return Table(rows_of(list(enumerate(cells, 1))), "row", column)


def _record(molecule: Any, field: str | None) -> tuple[str, str]:
    """A record's SMILES, from its structure or from one of its fields, and the reason if it has none."""
    if molecule is None:
        return "", "a record that RDKit cannot read"
    if field:
        names = [name for name in molecule.GetPropNames() if name.lower() == field.lower()]
        return (molecule.GetProp(names[0]) if names else ""), ""
    if molecule.GetNumAtoms() > MAX_SMILES_LENGTH:
        return "", f"longer than the limit of {MAX_SMILES_LENGTH} characters"
    return Chem.MolToSmiles(molecule), ""


def _sdf(data: bytes, field: str | None) -> Table:
    with rdBase.BlockLogs():
        supplier = Chem.ForwardSDMolSupplier(io.BytesIO(data.rstrip() + b"\n"), sanitize=not field)
        records = [_record(molecule, field) for molecule in supplier]
    rows = rows_of([(number, text) for number, (text, _) in enumerate(records, 1)])
    rows = [row._replace(fault=fault or row.fault) for row, (_, fault) in zip(rows, records, strict=True)]
    return Table(rows, "record", field)


def read_table(path: Path, column: str | None = None) -> Table:
    """The suffix decides the format, and any other than Parquet's or SDF's means text."""
    contents = unpack(path)
    if contents.suffix in (".parquet", ".pq"):
        return _parquet(path, contents.data, column)
    if contents.suffix in (".sdf", ".sd", ".mol"):
        return _sdf(contents.data, column)
    title, cells = read_text(path, contents.data, column)
    return Table(rows_of(cells), "line", title)
