import shutil
from pathlib import Path

import numpy as np
import pytest
from pictures import SPLITS, as_rgb, contents, drawing, load, noise, notes, save, write_classes, write_zip

from qbet_cli.errors import QbetError


def test_a_clean_folder_keeps_the_digest_of_its_stored_models():
    found = load(write_classes("set", lambda seed: (np.arange(64).reshape(8, 8) * (seed + 1) % 251).astype(np.uint8)))
    assert found.digest == "d67ea14923c956ee"


def test_the_command_prints_the_classes_and_their_counts(qbet):
    write_classes("set/train")
    write_classes("set/val", first=20, count=1)
    write_classes("set/test", first=40, count=2)
    assert "ant (5 + 1 + 2), bee (5 + 1 + 2)" in qbet("train task=image_folder data=set width=8 dry_run=true")


@pytest.mark.parametrize(
    "names",
    [
        ("TRAINING", "Validation", "Testing"),
        ("seg_train", "seg_val", "seg_test"),
        ("train_set", "valid", "testset"),
        ("TrainData", "dev", "Test Images"),
    ],
)
def test_split_folders_are_used_as_given(names):
    for i, name in enumerate(names):
        write_classes(f"set/{name}", first=10 * i)
    found = load("set")
    assert found.facts["classes"] == ["ant", "bee"]
    for i, split in enumerate(SPLITS):
        assert contents(found, [split]) == as_rgb(map(noise, range(10 * i, 10 * i + 10)))


def test_validation_without_a_test_set():
    write_classes("set/train")
    write_classes("set/val", first=10)
    found = load("set")
    assert contents(found, ["val"]) == as_rgb(map(noise, range(10, 20)))
    assert "test held out of the training images" in notes(found)


@pytest.mark.parametrize("classes", [["car", "train"], ["bullet_train", "test_tube"], ["mask", "no_mask"]])
def test_classes_that_only_sound_like_splits_or_masks(classes):
    found = load(write_classes("set", classes=classes))
    assert (found.facts["classes"], len(contents(found))) == (classes, 10)


@pytest.mark.parametrize(
    ("folders", "message"),
    [
        (["outer/ant", "outer/bee"], "Pass set/outer"),
        (["train/train/ant", "train/train/bee", "test/test/ant"], "holds another train/"),
        (["train/ant", "train/bee", "test"], "test/ in set has no class folders"),
        (["Training", "Testing"], "Training/ in set has no class folders"),
        (["."], "set has no class folders, only files: 0.png"),
        (["ant"], "only one class, ant"),
        ([], "is empty"),
        (["images", "masks"], "images and their annotations"),
        (["learn/ant", "learn/bee", "test/ant"], "but no train/"),
        (["train/ant", "train/bee", "val/wasp"], "validation set has classes that training lacks: wasp"),
        (["train_a/ant", "train_b/ant", "test/ant"], "several training folders"),
    ],
)
def test_a_wrong_layout_is_named(folders, message):
    Path("set").mkdir()
    write_classes("set", classes=folders, count=2)
    with pytest.raises(QbetError, match=message):
        load("set")


def test_unreadable_files_are_listed_with_their_cause():
    write_classes("set", lambda seed: noise(seed).astype(np.float32), suffix="tif", count=1)
    save("set/bee/cut.png", noise(0, shape=(40, 40)))
    Path("set/bee/cut.png").write_bytes(Path("set/bee/cut.png").read_bytes()[:300])
    with pytest.raises(QbetError, match=r"(?s)no readable.*ant/0.tif, bee/0.tif \(32-bit.*bee/cut.png \(damaged"):
        load("set")
    with pytest.raises(QbetError, match="is a file"):
        load("set/ant/0.tif")


def test_a_zip_is_the_same_data_as_its_folder(monkeypatch):
    expected = load(write_classes("set")).digest
    save("set/__MACOSX/ant/._0.png", noise(0))
    assert load(write_zip("set")).digest == expected
    assert load(write_zip("set", "wrapped.ZIP", "my/set/")).digest == expected
    Path("cut.zip").write_bytes(Path("set.zip").read_bytes()[:-30])
    with pytest.raises(QbetError, match="truncated"):
        load("cut.zip")
    Path("set/ant/big.txt").write_bytes(bytes(20_000))
    monkeypatch.setattr("qbet_cli.tasks.dataset.MAX_DATA_BYTES", 10_000)
    with pytest.raises(QbetError, match="more than the limit"):
        load(write_zip("set"))


@pytest.mark.parametrize(("ink", "background"), [(0, 255), (255, 0)])
def test_drawings_are_put_on_a_background_that_shows_them(ink, background):
    found = load(write_classes("set", lambda seed: drawing(seed, ink)))
    assert found.facts["background"] == background
    assert contents(found) == as_rgb(np.where(noise(seed) > 127, ink, background) for seed in range(10))


def test_black_and_white_ink_share_one_background():
    found = load(write_classes("set", lambda seed: drawing(seed, 255 * (seed % 2))))
    assert found.facts["background"] == 128


def test_transparency_that_hides_nothing_changes_nothing():
    def rounded(seed):
        alpha = np.full((8, 8), 255, np.uint8)
        alpha[0, 0] = 0
        return np.dstack([noise(seed), alpha])

    assert load(write_classes("rounded", rounded)).digest == load(write_classes("plain")).digest


@pytest.mark.parametrize(("bits", "suffix"), [(10, "png"), (12, "tif"), (12, "pgm"), (16, "pgm"), (16, "png")])
def test_16_bit_images_share_one_scale(bits, suffix):
    def make(seed):
        return noise(seed, 2**bits - 1) // (1 + seed % 2)

    found = load(write_classes("set", make, suffix=suffix))
    assert contents(found) == as_rgb(make(seed) >> (bits - 8) for seed in range(10))
    assert found.facts.get("bit_depth") == (bits if bits < 16 else None)


def test_16_bit_colour_keeps_its_low_bits():
    found = load(write_classes("set", lambda seed: noise(seed, shape=(8, 8, 3)).astype(np.uint16)))
    assert contents(found) == sorted(np.moveaxis(noise(seed, shape=(8, 8, 3)), 2, 0).tobytes() for seed in range(10))


def test_only_training_images_set_the_scale():
    write_classes("set/train", lambda seed: noise(seed, 1023))
    write_classes("set/test", lambda seed: noise(seed, 4095), first=10)
    found = load("set")
    assert found.facts["bit_depth"] == 10
    assert "Clipped at 1,023 (10): test/ant/0.png" in notes(found)


@pytest.mark.parametrize("mask", ["masks/{}.png", "Ground Truth/m{}.png", "images/{}_mask.png", "images/mask_{}.png"])
def test_masks_are_left_out(mask):
    write_classes("set", classes=["ant/images", "bee/images"])
    for i in range(3):
        save(Path("set/bee", mask.format(i)), noise(50 + i))
    found = load("set")
    assert found.digest == load(write_classes("plain")).digest
    assert "Left out, masks (3)" in notes(found)


def test_blank_images_and_merged_subfolders_are_named():
    write_classes("set")
    save("set/ant/night/dark.png", np.zeros((8, 8), np.uint8))
    assert "one colour all over (1): ant/night/dark.png" in notes(load("set"))
    assert "class above them (1): ant/night/" in notes(load("set"))


def test_copies_across_given_splits_are_named():
    write_classes("set/train")
    write_classes("set/val", first=10)
    write_classes("set/test", first=20)
    save("set/test/bee/again.bmp", noise(2))
    found = notes(load("set"))
    assert "in the test set, which flatter its score (1): test/bee/again.bmp = train/ant/2.png" in found
    assert "Copies with different classes (1)" in found


def test_an_automatic_split_keeps_copies_together():
    for path in list(Path(write_classes("set")).rglob("*.png")):
        shutil.copy(path, path.with_stem(f"{path.stem} copy"))
    found = load("set")
    assert [len(contents(found, [split])) for split in SPLITS] == [14, 2, 4]
    assert [len(set(contents(found, [split]))) for split in SPLITS] == [7, 1, 2]
    with pytest.raises(QbetError, match="too few different images"):
        load(write_classes("same", lambda seed: noise(0)))
