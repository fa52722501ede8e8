"""Tables stored as the arrays of an .npz file."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from qbet_cli.errors import QbetError
from qbet_cli.tasks.dataset import check_size
from qbet_cli.tasks.table.source import Source, chunk_rows, listed, reading

_FEATURE_KEYS = ("x_{}", "{}_x", "{}_images", "{}_features")
_LABEL_KEYS = ("y_{}", "{}_y", "{}_labels")


def open_arrays(path: Path, part_words: dict[str, tuple[str, ...]]) -> dict[str, Source]:
    """The parts that the file has. Arrays that are not split are the part `train`."""
    with zipfile.ZipFile(path) as archive:
        check_size(path, sum(member.file_size for member in archive.infolist()))
        keys = [name.removesuffix(".npy") for name in archive.namelist()]
    parts = {}
    for part, words in part_words.items():
        features = _key(keys, [form.format(word) for form in _FEATURE_KEYS for word in words])
        labels = _key(keys, [form.format(word) for form in _LABEL_KEYS for word in words])
        if features:
            parts[part] = _source(path, features, labels)
    unsplit = _key(keys, ["x", "features", "images"])
    if unsplit and "train" not in parts:
        parts["train"] = _source(path, unsplit, _key(keys, ["y", "labels"]))
    if not parts:
        raise QbetError(
            f"{path} has the arrays {listed(keys)}. Name them x and y, or x_train, y_train, x_test and y_test."
        )
    return parts


def _key(keys: list[str], wanted: list[str]) -> str | None:
    return next((key for key in keys if key.lower() in wanted), None)


def _shape(path: Path, key: str) -> tuple[int, ...]:
    """Read from the array's header alone."""
    with zipfile.ZipFile(path) as archive, archive.open(f"{key}.npy") as file:
        if np.lib.format.read_magic(file) == (1, 0):
            shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        else:
            shape, _, dtype = np.lib.format.read_array_header_2_0(file)
    if dtype.kind not in "biufUS":
        raise QbetError(
            f"{key} in {path} has the type {dtype}. Only numbers and strings are read, and never pickled objects. "
            "Save it after .astype(float) or .astype(str)."
        )
    return shape


def _source(path: Path, features: str, labels: str | None) -> Source:
    shape = _shape(path, features)
    if len(shape) > 2:
        raise QbetError(
            f"{features} in {path} has the shape {shape}, as images do. "
            "Use a task= for images (qbet train --help lists them), or reshape it to (rows, columns)."
        )
    if len(shape) < 2:
        raise QbetError(f"{features} in {path} has the shape {shape}. Reshape it to (rows, columns).")
    names = [f"x{place}" for place in range(shape[1])]

    def chunks(columns: list[str]) -> Iterator[pd.DataFrame]:
        with reading(path), np.load(path, allow_pickle=False) as arrays:
            table = pd.DataFrame(_native(arrays[features]), columns=names, copy=False)
            if labels and "y" in columns:
                _shape(path, labels)
                table = pd.concat([table, _label_column(_native(arrays[labels]), len(table), labels, path)], axis=1)
        step = chunk_rows(len(names))
        for start in range(0, max(len(table), 1), step):
            yield table.iloc[start : start + step][columns]

    return Source(f"{features} in {path}", [*names, "y"] if labels else names, chunks, lambda most: shape[0], (), True)


def _native(array: np.ndarray) -> np.ndarray:
    """In a type that pandas can work with."""
    if array.dtype.kind == "S":
        return np.char.decode(array, "utf-8")
    if array.dtype == np.float16:
        return array.astype(np.float32)
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _label_column(labels: np.ndarray, rows: int, key: str, path: Path) -> pd.Series:
    """From one label a row, as a vector, a column or one-hot rows."""
    if labels.shape in ((rows,), (rows, 1)):
        return pd.Series(labels.ravel(), name="y")
    if labels.ndim == 2 and len(labels) == rows and np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all():
        return pd.Series(labels.argmax(axis=1), name="y")
    raise QbetError(f"{key} in {path} has the shape {labels.shape}. It needs one label for each of the {rows:,} rows.")
