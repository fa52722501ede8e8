"""Reading, splitting and preparing tables, through the functions that the task calls."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser

from qbet_cli.errors import QbetError
from qbet_cli.tasks.table.preparation import Preparation, fit_preparation
from qbet_cli.tasks.table.splits import read_splits
from qbet_cli.tasks.table.unlabelled import Surprises, count_surprises, read_unlabelled

pytestmark = pytest.mark.filterwarnings("error")


def mixed(count=60, seed=0):
    random = np.random.RandomState(seed)
    table = pd.DataFrame(
        {
            "size": random.normal(0, 3, count),
            "price": random.randint(1, 5000, count),
            "region": random.choice(["EU", "NA", "None", "1"], count),
            "member": random.rand(count) < 0.5,
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.randint(0, 900, count), unit="D"),
            "label": np.resize(["c10", "c2", "NA"], count),
        }
    )
    table.loc[3, ["size", "region", "joined"]] = None
    return table


def numeric(count=60):
    return np.random.RandomState(0).normal(size=(count, 3)).astype(np.float32), np.arange(count) % 2


def csv(table, name="t.csv", **options):
    Path(name).parent.mkdir(exist_ok=True)
    table.to_csv(name, **{"index": False} | options)
    return name


def read(path, target=None, drop=(), **options):
    return read_splits(path, target, drop, **options)


def notes_of(table, **options):
    return "\n".join(read(csv(table), **options).notes)


def result(path):
    splits = read(path)
    preparation = fit_preparation(splits.rows)
    arrays = [preparation.apply(splits.rows), preparation.apply(splits.test_rows)]
    return splits.classes, [each.tobytes() for each in (*arrays, splits.labels, splits.fold, splits.test_labels)]


def predicted(path, preparation):
    return np.concatenate([preparation.apply(chunk) for chunk in read_unlabelled(path, preparation)])


FORMS = {
    "t.tsv": lambda table, name: csv(table, name, sep="\t"),
    "t.csv.gz": csv,
    "t.csv.xz": csv,
    "t.zip": csv,
    "t.parquet": lambda table, name: table.astype({"region": "category"}).sample(frac=1).to_parquet(name),
    "t.xlsx": lambda table, name: table.to_excel(name, index=False, startrow=2, startcol=1),
    "german.csv": lambda table, name: csv(table, name, sep=";", decimal=",", date_format="%d.%m.%Y"),
    "american.csv": lambda table, name: csv(table.assign(price=table.price.map("${:,}".format)), name),
    "month_first.csv": lambda table, name: csv(table, name, date_format="%m/%d/%Y"),
    "month_named.csv": lambda table, name: csv(table, name, date_format="%d %b %Y"),
    "windows.csv": lambda table, name: csv(table, name, encoding="utf-8-sig", lineterminator="\r\n"),
    "shuffled.csv": lambda table, name: csv(table[::-1], name),
    "padded.csv": lambda table, name: Path(name).write_text(table.to_csv(index=False).replace(",", " , ")),
    "titled.csv": lambda table, name: Path(name).write_text(
        "Members, 2024\n\n" + table.to_csv(index=False).replace("\n", "\n,,,,,\n\n", 4)
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_arrays(name):
    FORMS[name](mixed(), name)
    assert result(name) == result(csv(mixed()))


def test_words_dates_and_booleans_keep_their_meaning():
    splits = read(csv(mixed()))
    columns = fit_preparation(splits.rows).columns
    assert splits.classes == ["c2", "c10", "NA"]
    assert [column.kind for column in columns] == ["number", "number", "text", "number", "date"]
    assert columns[2].categories == ("1", "EU", "NA", "None")
    assert splits.notes == [
        "48 training rows (5-fold cross-validation) and 12 test rows. Classes of label: c2 (20), c10 (20), NA (20)."
    ]
    written = mixed().iloc[splits.test_places]
    assert written.price.tolist() == splits.test_rows.price.tolist()
    assert written.joined.dropna().tolist() == splits.test_rows.joined.dropna().tolist()


def test_arrays_equal_the_same_table_as_text():
    x, y = numeric()
    np.savez("plain.npz", X=x, y=y)
    np.savez("hot.npz", x=x.astype(float), y=np.eye(2)[y])
    assert result("plain.npz") == result("hot.npz") == result(csv(pd.DataFrame(x).assign(Class=y * 1.0)))


@pytest.mark.parametrize("features, labels", [("x_{}", "y_{}"), ("{}_images", "{}_labels")])
def test_split_arrays_are_used_as_given(features, labels):
    x, y = numeric()
    parts = {"train": slice(40), "val": slice(40, 50), "test": slice(50, 60)}
    arrays = {features.format(part): x[rows] for part, rows in parts.items()}
    np.savez("a.npz", **arrays, **{labels.format(part): y[rows, None] for part, rows in parts.items()})
    splits = read("a.npz")
    assert splits.fold.tolist() == [-1] * 40 + [0] * 10
    assert np.array_equal(splits.test_rows, x[50:])
    assert list(splits.rows) == ["x0", "x1", "x2"]


@pytest.mark.parametrize(
    "arrays, message",
    [
        ({"x": np.zeros((9, 8, 8)), "y": np.zeros(9)}, "a task= for images"),
        ({"x": np.zeros((9, 2)), "y": np.array([None] * 9)}, "never pickled"),
        ({"x": np.zeros((9, 2)), "y": np.zeros(8)}, "one label for each"),
        ({"x": np.zeros((9, 2))}, "no labels"),
        ({"first": np.zeros((9, 2))}, "has the arrays first"),
    ],
)
def test_bad_arrays(arrays, message):
    np.savez("a.npz", **arrays)
    with pytest.raises(QbetError, match=message):
        read("a.npz")


def test_a_folder_of_unlike_files():
    table = mixed().assign(label=np.resize([10, -1, 2], 60))
    csv(table[:40], "d/Training.CSV")
    csv(table[40:50].astype({"label": float}), "d/members_dev.tsv", sep="\t")
    test = pd.concat([table[50:], table[:2]]).astype({"label": str}).reset_index(drop=True)
    test.loc[1, "label"] = None
    test.rename(columns=str.upper).iloc[:, ::-1].to_parquet("d/TEST.parquet")
    splits = read("d")
    assert splits.classes == ["-1", "2", "10"]
    assert splits.test_places.tolist() == [0, *range(2, 12)]
    assert splits.test_rows.price.tolist() == test.price.drop(1).tolist()
    assert sorted(splits.rows.price[splits.fold == 0]) == sorted(table.price[40:50])
    assert re.search(r"without a label, left out: 1\.\n.*copies of training rows.*: 2\.", "\n".join(splits.notes))


@pytest.mark.parametrize(
    "files, message",
    [
        ({"train.csv": mixed(), "test.csv": mixed().assign(label="c3")}, "training data lacks: c3"),
        ({"train.csv": mixed(), "test.csv": mixed().drop(columns="label")}, "no labels.*qbet predict"),
        ({"train.csv": mixed(), "test.csv": mixed().drop(columns="size")}, "lacks columns.*: size"),
        ({"x_train.csv": mixed(), "y_train.csv": mixed()}, "several train files"),
        ({"test.csv": mixed()}, "no training part"),
    ],
)
def test_bad_folders(files, message):
    for name, table in files.items():
        csv(table, f"d/{name}")
    with pytest.raises(QbetError, match=message):
        read("d")


def test_the_bundled_set_has_a_fixed_stratified_split():
    splits = read(None)
    assert (splits.target, splits.classes) == ("target", ["benign", "malignant"])
    assert np.bincount(splits.test_labels).tolist() == [71, 42]
    assert np.ptp(pd.crosstab(splits.fold, splits.labels).to_numpy(), axis=0).max() <= 1
    assert splits.test_places[:5].tolist() == [458, 361, 328, 299, 266]


def test_many_rows_get_one_validation_set():
    x, y = numeric(3000)
    np.savez("a.npz", x=x, y=y)
    splits = read("a.npz")
    assert set(splits.fold) == {-1, 0}
    assert np.bincount(splits.labels[splits.fold == 0]).tolist() == [120, 120]


def test_every_fold_trains_on_the_smallest_classes():
    table = mixed()
    table.loc[:5, "label"] = ["one", "two", "two", "three", "three", "three"]
    splits = read(csv(table))
    assert all(len(set(splits.labels[splits.fold != fold])) == 6 for fold in range(5))
    assert "one (1), three (2), two (2)" in splits.notes[1]


@pytest.mark.parametrize(
    "table, options, message",
    [
        (mixed().rename(columns={"label": "kind"}), {}, "target=. Its columns are: size, price"),
        (mixed(), {"target": "kind"}, "target=kind.*no such column"),
        (mixed(), {"drop": ["kind"]}, "drop=kind.*no such column"),
        (mixed(), {"target": "Size"}, "looks continuous"),
        (mixed(), {"target": "price"}, "looks continuous"),
        (mixed().assign(label="a"), {}, "only the class a"),
        (mixed()[:6], {}, "too few"),
        (mixed()[:0], {}, "no data rows"),
        (mixed()[["label"]], {}, "no column to learn from"),
        (mixed().rename(columns={"price": "size"}), {}, "several columns named size"),
        (mixed().assign(price=[*range(59), "5o"]), {}, "column price, data row 60: '5o' is not a number"),
        (mixed().assign(joined="01/02/2024"), {}, "day or the month first"),
        (mixed()[["label"]].assign(price=["1,234", "999"] * 30), {}, "decimals or thousands"),
    ],
)
def test_bad_tables(table, options, message):
    with pytest.raises(QbetError, match=message):
        read(csv(table), **options)


@pytest.mark.parametrize(
    "name, contents, message",
    [
        ("t.csv", b"", "is empty"),
        ("t.csv", "a,label\n".encode("utf-16"), "not UTF-8"),
        ("t.csv", b"a,label\n1,x\n2,y\n1,5,x\n", "data row 3.*beyond the last named column"),
        ("t.csv", b"a,label\n1,5,5,x\n1,x\n2,y\n", "data row 1.*beyond the last named column"),
        ("t.csv", b'a,label\n1,x\n2,"y\n3,x\n', "close every quote"),
        ("t.csv", b"1.5,2.5,x\n3.5,4.5,z\n", "add a first row of names"),
        ("t.parquet", b"a,label\n", "Cannot read"),
        ("t.xlsx", b"a,label\n", "Cannot read"),
        ("t.npz", b"a,label\n", "Cannot read"),
        ("t.pkl", b"", "data= takes"),
    ],
)
def test_bad_files(name, contents, message):
    Path(name).write_bytes(contents)
    with pytest.raises(QbetError, match=message):
        read(name)


def test_categories_that_differ_only_in_case_are_named():
    notes = notes_of(mixed().assign(site=["north", "south", "North", "east"] * 15))
    assert "In column site, categories that differ only in letter case are kept apart: North, north." in notes
    assert "letter case" not in notes_of(mixed())


def test_words_among_numbers_are_reported():
    table = mixed().assign(price=[*range(0, 580, 10), "?", "n/a"], rooms=["1", "2", "3+"] * 20)
    notes = notes_of(table.assign(label=[0, 1] * 30))
    assert "Cells read as missing ('?', 'n/a'): 2, in price." in notes
    assert "rooms has numbers, but is read as text for '3+' (data row 3)" in notes
    assert "without a label (empty, or NA), left out: 20" in notes_of(mixed().assign(label=[0, 1, "NA"] * 20))


def test_spreadsheet_spellings():
    table = pd.DataFrame({"sum": ["(1,200.5)", "3.5-", "50%"], "town": ["São Luís", "Sa\u0303o\u00a0Luís", "São Luís"]})
    rows = read(csv(pd.concat([table] * 10).assign(label=[0, 1] * 15))).rows
    assert set(rows["sum"]) == {-1200.5, -3.5, 0.5}
    assert set(rows.town) == {"São Luís"}


def test_ids_and_leaks_are_named_with_a_setting_that_drops_them():
    table = mixed().assign(name=[f"p{row}" for row in range(60)], code=lambda rows: rows.label.str.upper())
    table["score"] = np.arange(60) % 3 + np.linspace(0, 0.9, 60)
    splits = read(csv(table, index=True), drop=["member"])
    assert fit_preparation(splits.rows).width == 12
    (typed,) = shlex.split(splits.notes[-1].partition(", add ")[2])
    drop = OverridesParser.create().parse_override(typed).value()
    assert drop == ["member", "Unnamed: 0", "name", "code", "score"]
    assert len(read("t.csv", drop=drop).notes) == 1


@pytest.mark.parametrize(
    "limit, value, message",
    [
        ("limits.MAX_ROWS", 2000, "limit of 2,000 rows"),
        ("limits.MAX_COLUMNS", 4, "at least 5 prepared columns"),
        ("limits.MAX_COLUMNS", 7, "at least 8 prepared columns"),
        ("limits.MAX_CELLS", 20_000, "limit is 20,000 values"),
        ("labels.MAX_CLASSES", 2, "limit of 2 classes"),
    ],
)
def test_limits_refuse_before_the_end_is_parsed(monkeypatch, limit, value, message):
    monkeypatch.setattr("qbet_cli.tasks.table.source._CHUNK_CELLS", 1)
    monkeypatch.setattr(f"qbet_cli.tasks.table.{limit}", value)
    Path("t.csv").write_text(mixed(3000).to_csv(index=False) + '"never closed')
    with pytest.raises(QbetError, match=message):
        read("t.csv")


def test_preparation_by_hand():
    rows = pd.DataFrame({"a": [1, 3, np.inf, 11], "b": ["u", "v", "u", "v"], "same": 0.1, "none": np.nan})
    preparation = Preparation.model_validate_json(fit_preparation(rows).model_dump_json())
    new = pd.DataFrame({"a": [np.nan, 1e60], "b": ["w", "u"], "same": 7.0, "none": 5.0})
    assert preparation == fit_preparation(rows)
    assert preparation.apply(new).dtype == np.float32
    expected = [[-1.5 / np.std([1, 3, 3, 11]), -1, -1, 0, 0], [1e6, 1, -1, 0, 0]]
    np.testing.assert_allclose(preparation.apply(new), expected, rtol=1e-6)


def test_categories_are_capped():
    rows = pd.DataFrame({"town": [f"t{row % 200}" for row in range(400)] + ["z"] * 3})
    categories = fit_preparation(rows).columns[0].categories
    assert len(categories) == 50 and "z" in categories


def test_a_fold_takes_only_its_columns_from_the_layout():
    own = pd.DataFrame({"a": [1, 2, np.nan, 4], "b": ["u", "v", "u", "v"], "c": 1.0})
    others = [pd.DataFrame({"a": value, "b": ["w"] * count, "c": value}) for value, count in [(9.0, 2), (-80.0, 7)]]
    first, second = (fit_preparation(own, fit_preparation(pd.concat([own, other]))) for other in others)
    assert first == second
    assert first.width == 5
    assert not first.apply(others[0])[:, 3:].any()


def test_test_rows_do_not_reach_the_preparation():
    csv(mixed(), "d/train.csv")
    found = []
    for test in (mixed(seed=1), mixed(30, seed=2).assign(size=1e6, region="Mars")):
        csv(test, "d/test.csv")
        found.append(fit_preparation(read("d").rows))
    assert found[0] == found[1]


@pytest.mark.parametrize("name", ["new.csv", "new.parquet"])
def test_rows_to_predict_are_streamed_and_matched_by_name(monkeypatch, name):
    monkeypatch.setattr("qbet_cli.tasks.table.source._CHUNK_CELLS", 1)
    csv(mixed(), "d/train.csv")
    csv(mixed(2500, seed=1), "d/test.csv")
    splits = read("d")
    preparation = fit_preparation(splits.rows)
    monkeypatch.setattr("qbet_cli.tasks.table.limits.MAX_ROWS", 10)
    new = mixed(2500, seed=1).assign(extra="x").iloc[:, ::-1].rename(columns=lambda name: f" {name.upper()} ")
    csv(new, "new.csv")
    new.to_parquet("new.parquet")
    assert [chunk.index[0] for chunk in read_unlabelled(name, preparation)] == [0, 1000, 2000]
    assert np.array_equal(predicted(name, preparation), preparation.apply(splits.test_rows))
    assert np.array_equal(predicted("d", preparation), preparation.apply(splits.test_rows))


def test_rows_to_predict_are_typed_as_in_training():
    preparation = fit_preparation(read(csv(mixed())).rows)
    (chunk,) = read_unlabelled(csv(mixed()[:2].assign(region=1.0, size=None)), preparation)
    assert chunk.region.tolist() == ["1", "1"]
    with pytest.raises(QbetError, match="column price, data row 2: 'lots'"):
        predicted(csv(mixed()[:2].assign(price=[1, "lots"])), preparation)
    with pytest.raises(QbetError, match=r"lacks columns.*: price"):
        predicted(csv(mixed().drop(columns="price")), preparation)


def test_a_lone_column_keeps_its_missing_values():
    preparation = fit_preparation(read(csv(mixed()[["size", "label"]])).rows)
    assert predicted(csv(mixed()[["size"]]), preparation).shape == (60, 1)


def test_arrays_to_predict_go_by_position():
    x, y = numeric()
    np.savez("a.npz", x=x, y=y)
    splits = read("a.npz", drop=["x1"])
    preparation = fit_preparation(splits.rows[splits.fold != 0])
    assert np.array_equal(predicted("a.npz", preparation)[splits.test_places], preparation.apply(splits.test_rows))
    np.savez("wide.npz", x=np.zeros((2, 4)))
    with pytest.raises(QbetError, match="has 4 columns, and the training data had 3"):
        predicted("wide.npz", preparation)


def test_surprises_add_up():
    preparation = fit_preparation(read(csv(mixed())).rows)
    (chunk,) = read_unlabelled(csv(mixed()[:2].assign(region=["Mars", None], price=1e6)), preparation)
    total = sum([count_surprises(chunk, preparation)] * 2, Surprises())
    assert (total.unseen, total.far) == ({"region": 2}, {"price": 4})
    assert total.notes()[0].endswith(": 2 in region.")
