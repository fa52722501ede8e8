"""RDKit's judgement of strings and graphs."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import joblib
import numpy as np
from rdkit import Chem, rdBase

from qbet_cli.config.limits import MAX_GRAPH_NODES, MAX_SMILES_LENGTH

BONDS = (None, Chem.BondType.SINGLE, Chem.BondType.DOUBLE, Chem.BondType.TRIPLE, Chem.BondType.AROMATIC)
_DUMMY = Chem.MolFromSmarts("[#0]")
_CHUNK = 4000


class Verdict(NamedTuple):
    smiles: str | None  # canonical, if valid: sanitised, one non-empty fragment, no dummy atom
    lenient: bool  # MolGAN's validity: RDKit sanitises it
    fault: str = ""


class Graph(NamedTuple):
    atoms: Sequence[int]  # atomic numbers; 0 is padding
    bonds: Sequence[Sequence[int]]  # (first atom, second atom, index into BONDS)


def _verdict(molecule: Any) -> Verdict:
    if len(Chem.GetMolFrags(molecule)) != 1:
        return Verdict(None, True, "not one fragment")
    if molecule.HasSubstructMatch(_DUMMY):
        return Verdict(None, True, "a dummy atom")
    return Verdict(Chem.MolToSmiles(molecule), True)


def judge_string(text: str) -> Verdict:
    if len(text) > MAX_SMILES_LENGTH:
        return Verdict(None, False, f"longer than the limit of {MAX_SMILES_LENGTH} characters")
    # RDKit passes over some characters that are not ASCII, and so would read another molecule.
    molecule = Chem.MolFromSmiles(text) if text and text.isascii() and text.isprintable() else None
    return Verdict(None, False, "not a SMILES that RDKit accepts") if molecule is None else _verdict(molecule)


def judge_graph(graph: Graph) -> Verdict:
    """Padding without bonds is no atom; padding with a bond is a dummy atom."""
    molecule, bonded = Chem.RWMol(), {atom for bond in graph.bonds for atom in bond[:2]}
    place = {i: molecule.AddAtom(Chem.Atom(number)) for i, number in enumerate(graph.atoms) if number or i in bonded}
    for first, second, kind in graph.bonds:
        molecule.AddBond(place[first], place[second], BONDS[kind])
    if Chem.SanitizeMol(molecule, catchErrors=True):
        return Verdict(None, False, "RDKit cannot sanitise it")
    return _verdict(Chem.RemoveHs(molecule) if 1 in graph.atoms else molecule)


def to_graph(smiles: str) -> tuple[str, Graph | str]:
    """A valid molecule without its stereo marks, and its Kekulé graph or the reason that it has none."""
    molecule = Chem.MolFromSmiles(smiles)
    if molecule.GetNumAtoms() > MAX_GRAPH_NODES:
        return smiles, f"more than the limit of {MAX_GRAPH_NODES} atoms"
    if any(mark in smiles for mark in "@/\\"):
        Chem.RemoveStereochemistry(molecule)
        smiles = Chem.MolToSmiles(Chem.RemoveHs(molecule))
        molecule = Chem.MolFromSmiles(smiles)
    Chem.Kekulize(molecule, clearAromaticFlags=True)
    orders = np.triu(Chem.GetAdjacencyMatrix(molecule, useBO=True))
    atoms = [molecule.GetAtomWithIdx(i).GetAtomicNum() for i in range(len(orders))]
    graph = Graph(atoms, [(i, j, min(int(orders[i, j]), 3)) for i, j in np.argwhere(orders).tolist()])
    if judge_graph(graph).smiles == smiles:
        return smiles, graph
    charged = any(atom.GetFormalCharge() for atom in molecule.GetAtoms())
    return smiles, f"a graph cannot hold its {'charges' if charged else 'radicals, isotopes or bonds'}"


def _quietly(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    with rdBase.BlockLogs():
        return [function(item) for item in items]


def for_each(function: Callable[[Any], Any], items: Sequence[Any], workers: int) -> list[Any]:
    """Map one of the functions above, in several processes if that pays for starting them."""
    if workers == 1 or len(items) < 5 * _CHUNK:
        return _quietly(function, items)
    chunks = (joblib.delayed(_quietly)(function, items[i : i + _CHUNK]) for i in range(0, len(items), _CHUNK))
    return [result for chunk in joblib.Parallel(workers)(chunks) for result in chunk]
