import io
import os
import pickle
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import cifar_batches, point, sha256, table, write_cifar
from PIL import Image

from qbet_cli.errors import QbetError
from qbet_cli.tasks.images import cifar, data


def load(path, task="cifar10"):
    return data.load(point(f"task={task}").options, path and str(path))


def write_archive(folder, path="cifar-10-binary.tar.gz"):
    with tarfile.open(path, "w:gz") as archive:
        archive.add(folder, Path(folder).name)
    return Path(path)


def write_pickles(folder="torchvision/cifar-10-batches-py", protocol=2):
    Path(folder).mkdir(parents=True)
    for name, records in cifar_batches().items():
        batch = {b"data": records[:, 1:].copy(), b"labels": records[:, 0].tolist()}
        Path(folder, name).write_bytes(pickle.dumps(batch, protocol))
    return Path(folder)


def write_parquet(folder):
    Path(folder).mkdir(exist_ok=True)
    *train, test = cifar_batches().values()
    for name, records in (("train", np.concatenate(train)[::-1]), ("test", test)):
        cells = []
        for pixels in records[:, 1:].reshape(-1, 3, 32, 32):
            Image.fromarray(np.moveaxis(pixels, 0, 2)).save(buffer := io.BytesIO(), "PNG")
            cells.append({"bytes": buffer.getvalue(), "path": None})
        pd.DataFrame({"img": cells, "label": records[:, 0].astype(int)}).to_parquet(
            Path(folder, f"{name}-00000-of-00001.parquet")
        )
    return Path(folder)


def test_every_form_is_the_same_data():
    binary, pickles, parquet = (write_cifar("my dätä/cifar-10-batches-bin"), write_pickles(), write_parquet("hub"))
    forms = [
        binary.parent,
        binary / "test_batch.bin",
        write_archive(binary),
        pickles,
        pickles.parent,
        write_pickles("new", 4),
    ]
    forms += [write_archive(pickles, "python.tgz"), parquet, next(parquet.iterdir())]
    expected = load(binary)
    assert [len(expected.arrays[f"{split}_labels"]) for split in ("train", "val", "test")] == [36, 4, 8]
    assert {load(form).digest for form in forms} == {expected.digest}


def test_paths_with_spaces_and_accents(qbet):
    write_cifar("my dätä, (1)")
    qbet("train task=cifar10 width=8 epochs=1 seeds=1 'data=my dätä, (1)' 'output_dir=out püt'")
    assert len(table("train", "cifar10", "out püt")) == 1


def test_downloads_are_checked_cached_and_have_a_fallback(served, monkeypatch):
    folder, url = served
    expected = load(write_cifar()).digest
    archive = write_archive("cifar-10-batches-bin", folder / "cifar.tar.gz")
    files = sorted(write_parquet(folder).glob("*.parquet"), reverse=True)
    monkeypatch.setattr(cifar, "ARCHIVE", (f"{url}/{archive.name}", "1" * 64))
    with pytest.raises(QbetError, match="checksum is wrong"):
        load(None)
    monkeypatch.setattr(cifar, "ARCHIVE", (f"{url}/{archive.name}", sha256(archive)))
    assert load(None).digest == expected
    monkeypatch.setattr(cifar, "ARCHIVE", (f"{url}/missing", "1" * 64))
    monkeypatch.setattr(cifar, "PARQUET", [(f"{url}/{each.name}", sha256(each)) for each in files])
    assert load(None).digest == expected
    files[0].unlink()
    assert load(None).digest == expected


def test_missing_and_truncated_files_are_named():
    binary, pickles, parquet = write_cifar(), write_pickles(), write_parquet("hub")
    archive = write_archive(binary)
    for form, path, size in [
        (archive, archive, 9000),
        (binary, binary / "data_batch_3.bin", 3073 * 2),
        (binary, binary / "data_batch_2.bin", 5000),
        (pickles, pickles / "test_batch", 5000),
        (parquet, next(parquet.iterdir()), 5000),
    ]:
        os.truncate(path, size)
        with pytest.raises(QbetError, match=f"{path.name} is truncated"):
            load(form)
    (binary / "test_batch.bin").unlink()
    with pytest.raises(QbetError, match=r"lacks test_batch\.bin"):
        load(binary)


def test_a_pickle_cannot_run_code():
    class Calls:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    (write_pickles() / "data_batch_1").write_bytes(pickle.dumps(Calls()))
    with pytest.raises(QbetError, match="it asks to run"):
        load("torchvision")
    assert not Path("ran").exists()


def test_an_archive_writes_nothing_and_has_a_size_limit():
    Path("inner").mkdir()
    with tarfile.open("inner/odd.tar", "w") as archive:
        for path in write_cifar("plain").iterdir():
            archive.add(path, f"../{path.name}")
    assert load("inner/odd.tar").digest == load("plain").digest
    assert not list(Path().glob("*.bin"))
    header = tarfile.TarInfo("data_batch_1.bin")
    header.size = 2**32
    Path("huge.tar").write_bytes(header.tobuf())
    with pytest.raises(QbetError, match="more than the limit"):
        load("huge.tar")


def write_folder(root, size=20):
    for label, name in enumerate(("cats", "=dögs & co")):
        Path(root, name).mkdir(parents=True)
        for i in range(6):
            Image.new("L", (size, size + i), 100 * label + i).save(Path(root, name, f"{i}.png"))


def test_a_folder_with_stray_files_and_mixed_sizes():
    write_folder("clean")
    write_folder("messy", 50)
    Path("messy/README.txt").write_text("x")
    Path("messy/cats/Thumbs.db").write_text("x")
    Path("messy/cats/.DS_Store").write_text("x")
    Path("messy/.ipynb_checkpoints").mkdir()
    Path("messy/cats/0.png").rename("messy/cats/ZERO.PNG")
    Image.fromarray(np.full((9, 9), 3 * 256, np.uint16)).save("messy/cats/3.png")
    found = load("messy", "image_folder")
    assert found.digest == load("clean", "image_folder").digest
    assert "not readable images (1): cats/Thumbs.db" in "\n".join(found.notes)


def test_a_folder_with_its_own_test_set():
    write_folder("own/Train")
    with pytest.raises(QbetError, match="no test/"):
        load("own", "image_folder")
    write_folder("own/Test")
    assert len(load("own", "image_folder").arrays["test_labels"]) == 12
