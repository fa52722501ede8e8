import numpy as np
import pytest
from pictures import contents, load, noise, notes, write_classes

from qbet_cli.errors import QbetError

GREY = np.stack([noise(seed) for seed in range(20)])
COLOUR = np.stack([noise(seed, shape=(8, 8, 3)) for seed in range(20)])
LABELS = np.arange(20) % 2


def saved(**arrays):
    np.savez("set.npz", **arrays)
    return load("set.npz")


def test_the_keys_of_medmnist_and_of_keras():
    rows = {"train": slice(12), "val": slice(12, 15), "test": slice(15, 20)}
    medmnist, keras = {}, {}
    for split, part in rows.items():
        medmnist |= {f"{split}_images": GREY[part], f"{split}_labels": LABELS[part, None]}
        keras |= {f"X_{split}": GREY[part], f"y_{split}": LABELS[part]}
    found = saved(**medmnist)
    assert found.facts["shape"] == [1, 8, 8]
    for split, part in rows.items():
        assert contents(found, [split]) == sorted(image.tobytes() for image in GREY[part])
    assert saved(**keras).digest == found.digest


def test_forms_of_the_same_images_and_labels():
    expected = saved(x=COLOUR, y=LABELS)
    assert contents(expected) == sorted(np.moveaxis(image, 2, 0).tobytes() for image in COLOUR)
    for images, labels in [
        (np.moveaxis(COLOUR, 3, 1), np.eye(2)[LABELS]),
        (COLOUR.astype(np.float32), LABELS.astype(float)),
        (COLOUR.astype(np.int64), LABELS.astype("S")),
    ]:
        assert saved(images=images, labels=labels).digest == expected.digest
    unit = saved(x=COLOUR / 255, y=np.array(["wasp", "ant"])[LABELS], ids=LABELS)
    assert (contents(unit), unit.facts["classes"]) == (contents(expected), ["ant", "wasp"])
    assert "Arrays not used (1): ids" in notes(unit)


@pytest.mark.parametrize("size", [(6, 6), (16, 12)])
def test_other_sizes_are_resized_as_files_are(size):
    folder = load(write_classes("set", lambda seed: noise(seed, shape=size), count=10))
    found = saved(x=[noise(seed, shape=size) for seed in range(20)], y=np.repeat(["ant", "bee"], 10))
    assert found.digest == folder.digest


def test_a_small_oblong_keeps_its_shape():
    assert saved(x=GREY[:, :4], y=LABELS).facts["shape"] == [1, 4, 8]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": np.zeros((20, 8, 8, 8)), "y": LABELS}, "3-D volumes"),
        ({"x": GREY.reshape(20, 64), "y": LABELS}, "Reshape it"),
        ({"x": GREY, "y": np.ones((20, 3))}, "multi-label"),
        ({"x": GREY, "y": LABELS.astype(object)}, "pickled"),
        ({"x": GREY, "y": LABELS[1:]}, "each of the 20 images"),
        ({"x": GREY, "y": LABELS / 3}, "fractions"),
        ({"x": GREY, "y": 0 * LABELS}, "only one class"),
        ({"x": GREY}, "no labels"),
        ({"pictures": GREY}, r"no training images among its arrays \(pictures\)"),
        ({"x": GREY / 127.5 - 1, "y": LABELS}, "standardised"),
        ({"x": GREY / 100, "y": LABELS}, "Scale them to 0 to 1"),
        ({"x": GREY * 16.0, "y": LABELS}, "pixels end at 255"),
        ({"x": GREY * np.nan, "y": LABELS}, "NaN"),
        ({"x_train": GREY / 255, "y_train": LABELS, "x_test": GREY, "y_test": LABELS}, "one scale"),
        ({"x_train": GREY, "y_train": LABELS, "x_test": GREY / 255, "y_test": LABELS}, "one scale"),
        ({"x_train": GREY, "y_train": LABELS, "x_test": COLOUR, "y_test": LABELS}, "differ in shape"),
        ({"x_train": GREY, "y_train": LABELS, "x_test": GREY, "y_test": LABELS + 1}, "training lacks: 2"),
    ],
)
def test_arrays_that_are_refused(arrays, message):
    with pytest.raises(QbetError, match=message):
        saved(**arrays)
