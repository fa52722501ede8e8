"""Data that is handed over in Python, as files. Workers and later commands can then read it like any other."""

import hashlib
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qbet_cli.errors import QbetError
from qbet_cli.store.files import replacing

_FORMS = "data= takes a path, a DataFrame, a pair (inputs, labels), or a dict of those for train, test and val."


def _array(values: Any) -> np.ndarray:
    array = np.asarray(values)
    return array.astype(str) if array.dtype == object else array  # Objects would be pickled.


def _table(part: Any) -> pd.DataFrame | None:
    """A DataFrame with its labels, if they came apart. None for arrays."""
    if isinstance(part, pd.DataFrame):
        return part
    if not (isinstance(part, tuple) and isinstance(part[0], pd.DataFrame)):
        return None
    rows, labels = part
    if len(labels) != len(rows):
        raise QbetError(f"data= has {len(rows):,} rows and {len(labels):,} labels.")
    if "target" in rows:
        raise QbetError(
            "data= has a column `target` as well as labels. Pass the DataFrame alone, or rename the column."
        )
    return rows.assign(target=np.asarray(labels).ravel())


def _parquet(table: pd.DataFrame) -> bytes:
    mixed = {name: "string" for name, kind in table.dtypes.items() if pd.api.types.is_object_dtype(kind)}
    return table.astype(mixed).rename(columns=str).to_parquet(index=False)


def _npz(parts: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Under Keras's keys."""
    arrays: dict[str, np.ndarray] = {}
    for split, part in parts.items():
        if isinstance(part, tuple):
            ending = f"_{split}" if split else ""
            arrays |= {f"x{ending}": _array(part[0]), f"y{ending}": _array(part[1])}
        else:
            arrays[split or "x"] = _array(part)
    return arrays


def as_file(data: Any, folder: Path) -> str:
    """Write `data` into `folder` under a name that its contents decide, and return the path."""
    parts = dict(data) if isinstance(data, Mapping) else {"": data}
    if any(isinstance(part, tuple) and len(part) != 2 for part in parts.values()) or not parts:
        raise QbetError(_FORMS)
    tables = {split: _table(part) for split, part in parts.items()}
    contents = hashlib.sha256()
    if all(table is None for table in tables.values()):
        arrays, buffer = _npz(parts), io.BytesIO()
        for name, array in arrays.items():
            contents.update(f"{name}{array.shape}{array.dtype}".encode() + array.tobytes())
        np.savez(buffer, **arrays)  # type: ignore[arg-type]
        files = {".npz": buffer.getvalue()}
    elif any(table is None for table in tables.values()) or not all(f"{split}x".isalpha() for split in tables):
        raise QbetError(_FORMS)
    else:
        files = {f"/{split}.parquet" if split else ".parquet": _parquet(table) for split, table in tables.items()}
        for ending, data_bytes in files.items():
            contents.update(ending.encode() + data_bytes)
    stem = str(folder / contents.hexdigest()[:16])
    for ending, data_bytes in files.items():
        with replacing(Path(stem + ending)) as file:
            file.write(data_bytes)
    (ending, *_) = files
    return stem if ending.startswith("/") else stem + ending
