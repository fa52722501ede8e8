import gzip
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import MOLECULES, drawn, point, sha256, table, write_molecules
from rdkit import Chem
from scipy import stats

from qbet_cli.errors import QbetError
from qbet_cli.models.building import network_for
from qbet_cli.models.problems import Sequences
from qbet_cli.quantum.backends.native import Native
from qbet_cli.tasks import kind_of
from qbet_cli.tasks.graphs.data import graph_of
from qbet_cli.tasks.molecules.chemistry import Graph, for_each, judge_graph, judge_string
from qbet_cli.tasks.molecules.metrics import metrics_of
from qbet_cli.tasks.molecules.prepare import fingerprints
from qbet_cli.tasks.smiles.data import tokenise
from qbet_cli.tasks.smiles.learner import draw_tokens

DRUGS = [
    "Clc1ccc(Br)cc1",
    "C[C@H](N)C(=O)O",
    "F/C=C/F",
    "c1cc[nH]c1",
    "C[N+](C)(C)C",
    "CS(=O)(=O)N",
    "[13CH4]",
    "[CH3]",
]
FEW = ["CCO", "N#N", "c1ccccc1", "CC(=O)O"]


def load(path, task="qm9_smiles", overrides=""):
    found = point(f"task={task} {overrides}")
    return kind_of(found.settings.task.kind).module("data").load(found.options, path)


def rows(form):
    return "".join(form.format(i=i, s=smiles) for i, smiles in enumerate(FEW))


@pytest.mark.parametrize(
    "text",
    [
        "id,smiles\n" + rows("{i},{s}\n"),
        "\ufeffSMILES;weight\r\n" + rows("{s};1,5\r\n"),
        "name\tSmiles \n\n" + rows("a, {i}\t{s}\n\t\n"),
        "My SMILES list, 2027\n\nid,smiles,note\n" + rows('{i}, "{s}","two\nlines"\n,,\n'),
        "smiles\nid;canonical_smiles\n" + rows("{i};{s}\n"),
        "sep=;\nid;smiles\n" + rows("{i};{s}\n"),
        "SMILES Name\n" + rows("{s}   name {i}\n"),
        "smiles\n" + rows("{s}\tname\n"),
        "# smiles name\n" + rows("{s} name\n"),
        rows("  {s} molécule {i}\r"),
        rows('"{s}",{i}\n'),
        "OCC\nC(C)(O)=O\n\nC1=CC=CC=C1\nN#N",
    ],
)
def test_files_as_people_save_them(text):
    Path("saved.txt").write_bytes(text.encode())
    Path("saved.csv.GZ").write_bytes(gzip.compress(text.removeprefix("\ufeff").encode("cp1252")))
    expected = load(write_molecules(molecules=FEW))
    for found in (load("saved.txt"), load("saved.csv.GZ")):
        assert (found.digest, found.notes) == (expected.digest, ["4 molecules from 4 rows."])


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "fewer than 2 usable"),
        (b"id,structure\n1,CC\n2,CO\n", "give their column the header"),
        (b"smiles_a,smiles_b\nCC,CO\nCN,CF\n", "Name one with column="),
        (b'smiles,note\nCC,"open\nCO,x\nCN,y\n', "Line 2"),
        ("smiles\nCC\nCO\n".encode("utf-16"), "Save it as CSV UTF-8"),
    ],
)
def test_ambiguous_files_are_refused(contents, message):
    Path("bad.csv").write_bytes(contents)
    with pytest.raises(QbetError, match=message):
        load("bad.csv")


def test_a_named_column_and_a_truncated_file():
    Path("two.csv").write_text("smiles,Product\n" + rows("C,{s}\n"))
    assert load("two.csv", overrides="column=product").digest == load(write_molecules(molecules=FEW)).digest
    Path("cut.gz").write_bytes(gzip.compress(rows("{s}\n").encode())[:-9])
    with pytest.raises(QbetError, match="truncated"):
        load("cut.gz")


def test_unusable_rows_are_shown_with_their_lines():
    notes = "\n".join(load(write_molecules(molecules=[*FEW, "", "C(", "C.O", "OCC", "*C", "C" * 1001, "CCé"])).notes)
    for text in (
        "accepts: lines 6, 11",
        "one fragment: line 7",
        "another row: line 8",
        "dummy atom: line 9",
        "1000 characters: line 10",
    ):
        assert text in notes


def test_downloading_and_caching(served, monkeypatch):
    folder, url = served
    monkeypatch.setattr(
        "qbet_cli.tasks.molecules.prepare.QM9", (f"{url}/qm9.csv", sha256(write_molecules(folder / "qm9.csv")))
    )
    first = load(None)
    monkeypatch.setattr("qbet_cli.tasks.molecules.prepare.Molecules", None)
    assert (load(None).digest, load(None).notes) == (first.digest, first.notes)


def test_tokens():
    assert tokenise("Cl[C@@H](Br)C%10/C=C\\%10") == [
        "Cl",
        "[C@@H]",
        "(",
        "Br",
        ")",
        "C",
        "%10",
        "/",
        "C",
        "=",
        "C",
        "\\",
        "%10",
    ]
    data = load(write_molecules(molecules=DRUGS))
    joined = {"".join(data.facts["vocabulary"][i] for i in row) for split in data.arrays.values() for row in split}
    assert joined == set(map(Chem.CanonSmiles, DRUGS))
    assert len(data.kept["known"]) == len(data.arrays["train"])


def test_graphs_survive_the_round_trip():
    data = load(write_molecules(molecules=DRUGS), "qm9_graph")
    assert data.facts == {"elements": [0, 1, 6, 7, 8, 9, 16, 17, 35], "nodes": 8}
    back = {
        judge_graph(graph_of(*pair, data.facts["elements"])).smiles for pair in zip(*data.arrays.values(), strict=True)
    }
    assert back == {"Clc1ccc(Br)cc1", "CC(N)C(=O)O", "FC=CF", "c1cc[nH]c1", "CS(N)(=O)=O"}
    for text in ("its charges: line 5", "isotopes or bonds: lines 7, 8", "cannot hold: lines 2, 3"):
        assert text in "\n".join(data.notes)


def test_metrics():
    known = fingerprints(["CCO"])
    found = metrics_of(for_each(judge_string, ["CCO", "OCC", "CN", "[H]CN", "", "C.C.C", "*CC", "C1"], 1), known)
    assert found == pytest.approx(
        {"validity": 50, "uniqueness": 25, "novelty": 12.5, "f1": 100 / 3, "lenient_validity": 75}
    )
    assert set(metrics_of(for_each(judge_string, ["(", ""], 1), known).values()) == {0}


def test_graph_validity():
    graphs = [
        ([6, 1, 0], [(0, 1, 1)]),
        ([6, 0], [(0, 1, 1)]),
        ([6, 6], []),
        ([0, 0], []),
        ([9, 9], [(0, 1, 2)]),
        ([6, 6], [(0, 1, 4)]),
    ]
    found = [verdict[:2] for verdict in for_each(judge_graph, [Graph(*each) for each in graphs], 1)]
    assert found[:5] == [("C", True), (None, True), (None, True), (None, True), (None, False)]
    assert found[5][0] is None


def test_sampling_follows_the_model():
    decoder = drawn(network_for(point("task=qm9_smiles width=8").model, Sequences(3, 2), Native()))
    tokens = draw_tokens(decoder, torch.rand(1, 8000, 2, generator=torch.Generator().manual_seed(0)))[0]
    with torch.no_grad():
        chances = decoder(torch.tensor([[[0, 1], [0, 2]]]))[0].double().softmax(-1)
    expected = torch.cat([chances[0, 0, :1], (chances[0, 0, 1:, None] * chances[:, 1]).ravel()]).numpy()
    counts = np.bincount(tokens[:, 0] * 3 + tokens[:, 1], minlength=9)
    assert not counts[1:3].any()  # Nothing follows the end.
    assert stats.chisquare(np.delete(counts, [1, 2]), expected * 8000).pvalue > 0.01


@pytest.mark.parametrize(
    ("task", "recipe"),
    [
        ("qm9_smiles", "qsam=v1 measurement=paulis width=16 epochs=200 warmup=10"),
        ("qm9_graph", "epochs=2 epoch_steps=20 critic_steps=1 validation_samples=200"),
    ],
)
def test_training_sampling_evaluating_and_reporting(qbet, task, recipe):
    qbet(f"train task={task} data={write_molecules()} seeds=1 samples=300 {recipe}")
    row = table("train", task).iloc[0]
    assert row.lenient_validity >= row.validity >= row.uniqueness >= row.novelty > 0
    qbet(f"train task={task} data=molecules.smi seeds=1 samples=300 {recipe} epochs=1 lr=1e-9 output_dir=untrained")
    assert row.uniqueness > 1.5 * table("train", task, "untrained").uniqueness[0] + 5
    assert row.id in qbet("sample count=5 out=new.smi")
    written = Path("new.smi").read_text().split()
    assert len(set(written)) == 5
    assert list(map(Chem.CanonSmiles, written)) == written
    assert not np.isin(fingerprints(written), load("molecules.smi", task).kept["known"]).any()
    assert "exists" in qbet("sample out=new.smi", 1)
    assert "shot noise alone" in qbet("evaluate shots=100 examples=2")
    write_molecules(molecules=MOLECULES[1:])
    assert "is not the data of run" in qbet("evaluate shots=7", 1)
    qbet("report")
    assert Path(f"outputs/report/{task}-train1-molecules.png").exists()
