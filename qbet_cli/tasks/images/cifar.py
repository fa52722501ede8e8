"""CIFAR-10 from any of the forms that people hold it in. Nothing is unpacked to disk."""

import io
import pickle
import re
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import pyarrow.parquet
from PIL import Image

from qbet_cli.config.specs import digest
from qbet_cli.errors import QbetError
from qbet_cli.tasks.dataset import Dataset, cache_folder, cached, check_size, contents_digest, download, existing

Labelled = tuple[np.ndarray, np.ndarray]  # images (count, channels, height, width) and their labels

CLASSES = ["airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"]
_HUB = "https://huggingface.co/datasets/uoft-cs/cifar10/resolve/0b2714987fa478483af9968de7c934580d0bb9a2/plain_text"
PARQUET = (
    (f"{_HUB}/train-00000-of-00001.parquet", "8428b53a88a11ac374111006708df51469e315a22ac6d66470afd9c78d2ae883"),
    (f"{_HUB}/test-00000-of-00001.parquet", "841389e6f2d64f28bf17310e430aebac20ec3ba611a3c5e231dc93c645ce84de"),
)
ARCHIVE = (
    "https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz",
    "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd",
)
_BATCHES = [*(f"data_batch_{i}" for i in range(1, 6)), "test_batch"]
_BATCH_NAME = re.compile(rf"({'|'.join(_BATCHES)})(\.bin)?")
_RECORD, _FULL_BATCH = 1 + 3 * 32 * 32, 10_000
_FORMS = "the binary folder or archive, a folder with the train and test Parquet files, or torchvision's folder"


class _Inert:
    """Stands in for NumPy's classes in a pickle, and only keeps the state that it is given."""

    def __init__(self, *arguments: Any) -> None:
        self.state: Any = None

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _BatchUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy" and name in ("_reconstruct", "ndarray", "dtype"):
            return _Inert
        if (module, name) == ("_codecs", "encode"):  # How Python 3 writes bytes under protocol 2.
            return lambda text, _: text.encode("latin1")
        raise pickle.UnpicklingError(f"it asks to run {module}.{name}")


def _batch(name: str, contents: bytes) -> Labelled:
    if name.endswith(".bin"):
        if not contents or len(contents) % _RECORD:
            raise QbetError(f"{name} is truncated: {len(contents):,} bytes are not whole records. Fetch it again.")
        records = np.frombuffer(contents, np.uint8).reshape(-1, _RECORD)
        return records[:, 1:].reshape(-1, 3, 32, 32), records[:, 0]
    try:
        loaded = _BatchUnpickler(io.BytesIO(contents), encoding="bytes").load()
        batch = {key.decode() if isinstance(key, bytes) else key: value for key, value in loaded.items()}
        labels = np.array(batch["labels"], np.int64)
        return np.frombuffer(batch["data"].state[-1], np.uint8).reshape(len(labels), 3, 32, 32), labels
    except Exception as error:
        raise QbetError(f"{name} is truncated, or is not a CIFAR-10 batch ({error}). Fetch it again.") from error


def _from_archive(path: Path) -> Iterator[tuple[str, bytes]]:
    unpacked = 0
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                check_size(path, unpacked := unpacked + member.size + tarfile.BLOCKSIZE)
                if member.isfile() and _BATCH_NAME.fullmatch(name := member.name.rpartition("/")[2]):
                    file = archive.extractfile(member)
                    assert file is not None
                    yield name, file.read()
    except (tarfile.TarError, EOFError, zlib.error, OSError) as error:
        raise QbetError(
            f"{path} is truncated, or is not a tar archive. Fetch it again; data= takes {_FORMS}."
        ) from error


def _from_batches(where: Path, files: dict[str, bytes]) -> tuple[Labelled, Labelled]:
    suffix = ".bin" if any(name.endswith(".bin") for name in files) else ""
    if lacking := [name + suffix for name in _BATCHES if name + suffix not in files]:
        raise QbetError(f"{where} lacks {', '.join(lacking)}. Fetch CIFAR-10 again; data= takes {_FORMS}.")
    *train, test = batches = [_batch(name + suffix, files[name + suffix]) for name in _BATCHES]
    most = max(len(labels) for _, labels in train)
    for name, (_, labels) in zip(_BATCHES, batches if most == _FULL_BATCH else train, strict=False):
        if len(labels) < most:
            raise QbetError(f"{name}{suffix} is truncated: {len(labels):,} images, not {most:,}. Fetch it again.")
    return (np.concatenate([images for images, _ in train]), np.concatenate([labels for _, labels in train])), test


def _parquet(path: Path) -> Labelled:
    def decode() -> Dataset:
        try:
            check_size(path, pyarrow.parquet.read_metadata(path).num_rows * _RECORD)
            table = pyarrow.parquet.read_table(path, columns=["img", "label"])
            images = np.empty((len(table), 3, 32, 32), np.uint8)
            for row, cell in enumerate(table["img"].to_pylist()):
                image = Image.open(io.BytesIO(cell["bytes"]), formats=["PNG"])
                images[row] = np.asarray(image.convert("RGB")).transpose(2, 0, 1)
        except (pyarrow.ArrowException, OSError, ValueError, TypeError, KeyError) as error:
            cause = str(error).partition("\n")[0]
            raise QbetError(f"{path} is truncated, or is not CIFAR-10's Parquet ({cause}). Fetch it again.") from error
        return Dataset({"images": images, "labels": table["label"].to_numpy()}, {})

    arrays = cached(cache_folder() / f"cifar10-{digest(contents_digest(path))}.npz", decode).arrays
    return arrays["images"], arrays["labels"]


def _read(path: Path) -> tuple[Labelled, Labelled]:
    if path.is_file() and path.suffix != ".parquet" and not _BATCH_NAME.fullmatch(path.name):
        return _from_batches(path, dict(_from_archive(path)))
    root = path if path.is_dir() else path.parent
    for folder in (root, *(root / name for name in ("cifar-10-batches-bin", "cifar-10-batches-py", "plain_text"))):
        if batches := [each for each in folder.glob("*_batch*") if _BATCH_NAME.fullmatch(each.name)]:
            check_size(folder, sum(each.stat().st_size for each in batches))
            return _from_batches(folder, {each.name: each.read_bytes() for each in batches})
        train, test = (sorted(folder.glob(f"*{split}*.parquet")) for split in ("train", "test"))
        if len(train) == len(test) == 1:
            return _parquet(train[0]), _parquet(test[0])
    if archives := sorted(root.glob("cifar-10-*.tar.gz")):
        return _read(archives[0])
    raise QbetError(f"{path} does not hold CIFAR-10. data= takes {_FORMS}.")


def read_cifar(path: str | None) -> tuple[Labelled, Labelled]:
    """The training and the test set. Without a path: the Parquet mirror, or else the slower original."""
    if path:
        splits = _read(existing(path))
    else:
        try:
            splits = _parquet(download(*PARQUET[0])), _parquet(download(*PARQUET[1]))
        except QbetError:
            splits = _read(download(*ARCHIVE))
    if not all(len(labels) and labels.min() >= 0 and labels.max() < len(CLASSES) for _, labels in splits):
        raise QbetError(f"{path} has labels outside 0 to 9, so it is not CIFAR-10. data= takes {_FORMS}.")
    return splits
