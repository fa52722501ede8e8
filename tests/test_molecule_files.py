import bz2
import gzip
import lzma
import shutil
import zipfile
from functools import cache
from pathlib import Path

import pandas as pd
import pytest
from helpers import point, write_molecules
from rdkit import Chem

from qbet_cli.errors import QbetError
from qbet_cli.tasks.graphs import data as graphs
from qbet_cli.tasks.molecules import prepare
from qbet_cli.tasks.smiles import data as smiles

FEW = ["CC(=O)O", "ClCC#N", "c1cc[nH]c1", "CO", "C"]
SPACED = ["C C ( = O ) O", "Cl C C # N", "c 1 c c [nH] c 1", "C O", "C"]
TABLE = "id,smiles\n" + "".join(f"m{i},{each}\n" for i, each in enumerate(FEW))


@cache
def options(task):
    return point(f"task={task}").options


def load(path, column=None):
    return smiles.load(options("qm9_smiles").model_copy(update={"column": column}), str(path))


def from_text(text, column=None):
    Path("some.csv").write_text(text)
    return load("some.csv", column)


@pytest.fixture
def expected():
    return load(write_molecules(molecules=FEW)).digest


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(SPACED),
        "\n".join(f"{each} name" for each in SPACED),
        "\n".join(f"{each}\t1" for each in SPACED),
        "\n".join(" ".join(each) for each in FEW),
        "id,smiles\n" + "\n".join(f"7,{each}" for each in SPACED),
        "id smiles\n" + "\n".join(f"7 {each}" for each in SPACED),
        "\n".join([SPACED[0], *FEW[1:]]),
        "\n".join(["CC (=O) O", *FEW[1:]]),
    ],
)
def test_spaces_between_tokens(expected, text):
    found = from_text(text)
    assert found.digest == expected
    assert "without the spaces between its tokens" in found.notes[1]


@pytest.mark.parametrize("form", ["{} 1", "{0} {0}", "{} N 1", "{} #4"])
def test_short_names_are_not_tokens(expected, form):
    assert from_text("\n".join(map(form.format, FEW))).digest == expected


def test_atom_maps_are_dropped(expected):
    mapped = write_molecules("mapped.smi", ["[CH3:7][C:1](=[O:12])O", *FEW[1:], "[OH:2][CH3:1]"])
    assert load(mapped).digest == expected
    assert "2 read without its atom-map numbers: lines 1, 6" in "\n".join(load(mapped).notes)
    assert graphs.load(options("qm9_graph"), mapped).digest == graphs.load(options("qm9_graph"), "molecules.smi").digest


@pytest.mark.parametrize("blank", ["", "N/A"])
@pytest.mark.parametrize("column", [None, "SMILES"])
def test_rows_without_a_structure_come_first(expected, blank, column):
    found = from_text(TABLE.replace("\n", "\n" + f"protein,{blank}\n" * 300, 1), column)
    assert found.digest == expected
    assert "300 left out, no structure: lines 2, 3" in found.notes[1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,rxn_smiles\n1,CC=O>[H][H]>CCO\n2,CN>>C=N\n", r"(?s)column rxn_smiles .* reactions.*line 3: 'CN>>C=N'"),
        ("C N >> C = N\nC O >> C = O\n", "reactions"),
        ("id;smiles\n1;water\n2;InChI=1S/CH4/h1H4\n3;CC\n", r"(?s)column smiles .* no SMILES.*line 2: 'water'"),
        ("id,smiles\n1,water\n2,salt\n", r"(?s)column smiles .* no SMILES.*line 3: 'salt'"),
        ("id,smiles\n1,\n2,\n", "is empty"),
    ],
)
def test_a_file_of_something_else_is_refused(text, message):
    with pytest.raises(QbetError, match=message):
        from_text(text)


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip"])
def test_compressed_tables(expected, suffix, monkeypatch):
    path = Path(f"table.csv.{suffix}")
    if suffix == "zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("README.txt", "about")
            archive.writestr("inner/table.csv", TABLE + "\n" * 2000)
    else:
        path.write_bytes({"gz": gzip, "bz2": bz2, "xz": lzma}[suffix].compress(TABLE.encode() + b"\n" * 2000))
    Path(f"cut.{suffix}").write_bytes(path.read_bytes()[:-25])
    with pytest.raises(QbetError, match="truncated"):
        load(f"cut.{suffix}")
    with monkeypatch.context() as patch:
        patch.setattr("qbet_cli.tasks.molecules.unpacking.MAX_DATA_BYTES", 1000)
        patch.setattr("qbet_cli.tasks.dataset.MAX_DATA_BYTES", 1000)
        with pytest.raises(QbetError, match=f"{path} holds more than the limit"):
            load(path)
    assert load(path).digest == expected


def test_a_zip_of_several_tables_is_refused():
    with zipfile.ZipFile("two.zip", "w") as archive:
        archive.writestr("a.csv", TABLE)
        archive.writestr("b.csv", TABLE)
    with pytest.raises(QbetError, match=r"a\.csv, b\.csv"):
        load("two.zip")


def test_parquet(expected):
    pd.DataFrame({"SMILES": pd.Categorical([None, *FEW]), "y": 1}).to_parquet("a.parquet")
    found = load("a.parquet")
    assert (found.digest, found.notes[1]) == (expected, "  1 left out, no structure: row 1")
    pd.DataFrame({"structure": FEW}).to_parquet("b.parquet")
    with pytest.raises(QbetError, match="column=: structure"):
        load("b.parquet")
    assert load("b.parquet", "structure").digest == expected


def test_sdf(expected):
    blocks = [Chem.MolToMolBlock(Chem.AddHs(Chem.MolFromSmiles(each))) for each in FEW]
    records = [f"{block}> <Parent>\n{'N' * (i + 1)}\n\n$$$$\n" for i, block in enumerate(blocks)]
    records.insert(1, records[0].replace(" O  ", " Qq "))
    Path("a.sdf").write_text("".join(records) + "\n\n")
    Path("a.SDF.gz").write_bytes(gzip.compress("".join(records).replace("\n", "\r\n").encode()))
    for found in (load("a.sdf"), load("a.SDF.gz")):
        assert found.digest == expected
        assert found.notes[1:] == ["  1 left out, a record that RDKit cannot read: record 2"]
    assert load("a.sdf", "parent").facts["vocabulary"] == ["", "N"]


def test_the_cache_follows_the_reading_code_and_the_suffix(monkeypatch):
    code = Path(shutil.copytree(prepare.READING_CODE, "code"))
    monkeypatch.setattr(prepare, "READING_CODE", code)
    first = from_text(TABLE).notes
    monkeypatch.setattr(prepare.Molecules, "account", lambda self: ["new"])
    assert load("some.csv").notes == first
    (code / "text.py").write_text("edited")
    assert load("some.csv").notes == [*first, "new"]
    with pytest.raises(QbetError, match="not a Parquet table"):
        load(shutil.copy("some.csv", "some.parquet"))
