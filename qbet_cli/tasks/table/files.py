"""From `data=` to the training, validation and test tables that it holds."""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from qbet_cli.errors import QbetError
from qbet_cli.tasks.dataset import existing
from qbet_cli.tasks.table.arrays import open_arrays
from qbet_cli.tasks.table.sheets import open_text, open_workbook
from qbet_cli.tasks.table.source import Source, chunk_rows, column_names, listed, reading

_PART_WORDS = {
    "train": ("train", "training", "trn"),
    "validation": ("val", "valid", "validation", "dev"),
    "test": ("test", "testing", "tst", "holdout"),
}
_FORMS = "data= takes a CSV, TSV, Parquet, Excel or .npz file, or a folder with a train and a test file."
_TEXT = re.compile(r"\.(csv|tsv|tab|txt|dat|data)(\.(gz|bz2|xz))?$|\.zip$", re.IGNORECASE)
_PARQUET = (".parquet", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls")


def open_parts(path: str | None) -> dict[str, Source]:
    """The parts by name: train, validation and test. A table that is not split is the part `train`."""
    if not path:
        return {"train": _breast_cancer()}
    found = existing(path)
    with reading(found):
        if found.is_dir():
            return {part: _open_file(file) for part, file in _part_files(found).items()}
        if found.suffix.lower() == ".npz":
            return open_arrays(found, _PART_WORDS)
    return {"train": _open_file(found)}


def _is_table(path: Path) -> bool:
    return bool(_TEXT.search(path.name)) or path.suffix.lower() in (*_PARQUET, *_WORKBOOKS)


def _open_file(path: Path) -> Source:
    if not _is_table(path):
        raise QbetError(f"{path} is not named as a table is. {_FORMS}")
    with reading(path):
        if path.suffix.lower() in _PARQUET:
            return _open_parquet(path)
        if path.suffix.lower() in _WORKBOOKS:
            return open_workbook(path)
        return open_text(path)


def _part_files(folder: Path) -> dict[str, Path]:
    """A file named just for its part, as train.csv is, comes before one such as iris_train.csv."""
    tables = [file for file in sorted(folder.iterdir()) if _is_table(file) and not file.name.startswith((".", "~$"))]
    parts = {}
    for part, words in _PART_WORDS.items():
        exact = [file for file in tables if file.name.lower().partition(".")[0] in words]
        loose = [file for file in tables if _parts_named(file) == [part]]
        files = exact or loose
        if len(files) > 1:
            names = listed([file.name for file in files])
            raise QbetError(f"{folder} has several {part} files: {names}. Keep one, with features and labels together.")
        if files:
            parts[part] = files[0]
    if not parts:
        raise QbetError(f"{folder} has no train or test file. {_FORMS} Images need another task=.")
    return parts


def _parts_named(file: Path) -> list[str]:
    in_name = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", file.stem)}
    return [part for part, words in _PART_WORDS.items() if in_name.intersection(words)]


def _open_parquet(path: Path) -> Source:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        schema, count = file.schema_arrow, file.metadata.num_rows
    stored = [field for field in schema if not field.name.startswith("__index_level_")]  # pandas' unnamed index
    names = column_names([field.name for field in stored], str(path))
    fields = dict(zip(names, stored, strict=True))

    def chunks(columns: list[str]) -> Iterator[pd.DataFrame]:
        nested = [name for name in columns if pa.types.is_nested(fields[name].type)]
        if nested:
            raise QbetError(
                f"{path} has lists or records in {listed(nested)}. Give each value a column, or leave them out with "
                "drop=. Images need another task=."
            )
        if count == 0:
            yield pd.DataFrame(columns=columns)
        start = 0
        with reading(path), pq.ParquetFile(path, buffer_size=2**16, pre_buffer=False) as file:
            for batch in file.iter_batches(chunk_rows(len(columns)), columns=[fields[name].name for name in columns]):
                rows = batch.to_pandas(ignore_metadata=True).set_axis(columns, axis=1)
                yield rows.set_axis(pd.RangeIndex(start, start + len(rows)))
                start += len(rows)

    return Source(str(path), names, chunks, lambda most: count)


def _breast_cancer() -> Source:
    from sklearn.datasets import load_breast_cancer

    bundled = load_breast_cancer()
    table = pd.DataFrame(bundled.data, columns=bundled.feature_names.tolist())
    table["target"] = bundled.target_names[bundled.target]
    note = "No data= was given, so this is scikit-learn's breast cancer set."
    return Source(
        "the breast cancer set", list(table), lambda columns: iter([table[columns]]), lambda most: len(table), (note,)
    )
