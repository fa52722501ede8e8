from pathlib import Path

import numpy as np
import pytest
from pictures import contents, drawing, load, noise, save, write_classes, write_zip

from qbet_cli.errors import QbetError
from qbet_cli.tasks.images.unlabelled import read_unlabelled

RGB = {"shape": [3, 8, 8], "mean": [120.0] * 3, "std": [60.0] * 3}
DIGITS = {"shape": [1, 8, 8], "mean": [4.9], "std": [6.0]}
GREY = np.stack([noise(seed) for seed in range(10)])
SMALL = np.stack([noise(seed, 16) for seed in range(10)])


def read(path, facts=RGB):
    batches = list(read_unlabelled(str(path), facts))
    names = [name for batch in batches for name in batch.names]
    notes = "\n".join(note for batch in batches for note in batch.notes)
    return names, np.concatenate([batch.pixels for batch in batches]), notes


def read_array(array, facts=RGB):
    np.save("new.npy", array)
    return read("new.npy", facts)[1]


@pytest.mark.parametrize(
    "make", [lambda seed: noise(seed, shape=(13, 9, 3)), lambda seed: noise(seed, 4095), lambda seed: drawing(seed, 0)]
)
def test_files_are_prepared_as_in_training(make):
    trained = load(write_classes("set", make))
    for source in ("set", write_zip("set")):
        assert sorted(image.tobytes() for image in read(source, trained.facts)[1]) == contents(trained)


@pytest.mark.parametrize("images", [GREY, GREY / 255, GREY[:, :7, :7]])
def test_arrays_are_prepared_as_in_training(images):
    np.savez("set.npz", x=images, y=np.arange(10) % 2)
    trained = load("set.npz")
    assert sorted(image.tobytes() for image in read("set.npz", trained.facts)[1]) == contents(trained)


def test_a_model_without_a_depth_or_a_background_keeps_its_preparation():
    save("new/deep.png", noise(0, 4095))
    save("new/ink.png", drawing(0, 0))
    _, pixels, notes = read("new")
    assert (pixels[0] == noise(0, 4095) >> 8).all()
    assert not pixels[1].any()
    for text in ("as white (1): deep.png", "on a background (1): ink.png", "all over (1): ink.png"):
        assert text in notes


def test_names_stay_with_their_pixels_in_natural_order(monkeypatch):
    monkeypatch.setattr("qbet_cli.tasks.images.unlabelled.BATCH", 2)
    expected = ["2.png", "10.png", "a/9.png", "B2/1.png", "b10/1.png"]
    for name, pixels in zip(expected, GREY, strict=False):
        save(Path("new", name), pixels)
    Path("new/labels.csv").write_text("x")
    assert [len(batch.names) for batch in read_unlabelled("new", RGB)] == [2, 2, 1]
    names, pixels, notes = read("new")
    assert (names, notes) == (expected, "  Left out, not images (1): labels.csv")
    assert (pixels == GREY[:5, None]).all()
    assert read("new/a/9.png")[0] == ["9.png"]
    np.savez("split.npz", x_train=GREY, x_test=GREY[6:])
    names, pixels, _ = read("split.npz")
    assert names == ["0", "1", "2", "3"]
    assert (pixels == GREY[6:, None]).all()


def test_an_unreadable_image_stops_the_reading():
    write_classes("new")
    Path("new/bee/3.png").write_bytes(b"")
    with pytest.raises(QbetError, match=r"Cannot read bee/3\.png"):
        read("new")


def test_forms_that_the_digits_model_takes():
    for array in (SMALL.astype(float), SMALL.reshape(10, 64), SMALL[:, None], np.stack([SMALL] * 3, 3)):
        assert (read_array(array, DIGITS) == SMALL[:, None]).all()
    assert (read_array(SMALL[3], DIGITS) == SMALL[3]).all()


@pytest.mark.parametrize(
    ("array", "facts", "message"),
    [
        (GREY / 255, RGB, "Scale them to 0 to 255"),
        (SMALL, RGB, "Scale them to 0 to 255"),
        ((GREY - 120.0) / 60, RGB, "standardised"),
        (GREY, DIGITS, "are 0 to 16"),
        (SMALL / 16, DIGITS, "are 0 to 16"),
        (GREY[:3], RGB, "one image in colour, or 3 grey ones"),
        (np.stack([GREY] * 2, 3), RGB, "2 channels"),
    ],
)
def test_arrays_that_do_not_suit_the_model_are_refused(array, facts, message):
    with pytest.raises(QbetError, match=message):
        read_array(array, facts)


def test_files_on_the_wrong_scale_are_refused():
    save("digit.png", noise(0))
    save("deep.png", noise(0, 65535))
    with pytest.raises(QbetError, match="are 0 to 16"):
        read("digit.png", DIGITS)
    with pytest.raises(QbetError, match="trained on 10-bit"):
        read("deep.png", RGB | {"bit_depth": 10})
