"""Molecules as padded arrays of atom types and bond types."""

import numpy as np

from qbet_cli.tasks.dataset import Dataset, check_size
from qbet_cli.tasks.graphs import Options
from qbet_cli.tasks.molecules.chemistry import Graph, for_each, to_graph
from qbet_cli.tasks.molecules.prepare import Molecules, fingerprints, prepared


def _graphs(molecules: Molecules) -> Dataset:
    read, molecules.lines = molecules.lines, {}
    graphs: dict[str, Graph] = {}
    for (original, line), (smiles, graph) in zip(
        read.items(), for_each(to_graph, list(read), molecules.workers), strict=True
    ):
        if isinstance(graph, str):
            molecules.remarks[f"left out, {graph}"].append(line)
        elif molecules.keep(smiles, line):
            graphs[smiles] = graph
            if smiles != original:
                molecules.remarks["kept without stereo marks, which a graph cannot hold"].append(line)
    kept = molecules.ordered()
    elements = sorted({0, 1}.union(*(graph.atoms for graph in graphs.values())))
    nodes = max(len(graph.atoms) for graph in graphs.values())
    check_size(f"{molecules.path}, as graphs of {nodes} nodes,", len(kept) * nodes**2)
    atoms, bonds = np.zeros((len(kept), nodes), np.uint8), np.zeros((len(kept), nodes, nodes), np.uint8)
    for row, smiles in enumerate(kept):
        graph = graphs[smiles]
        atoms[row, : len(graph.atoms)] = [elements.index(number) for number in graph.atoms]
        for first, second, kind in graph.bonds:
            bonds[row, first, second] = bonds[row, second, first] = kind
    return Dataset(
        {"atoms": atoms, "bonds": bonds}, {"elements": elements, "nodes": nodes}, kept={"known": fingerprints(kept)}
    )


def load(options: Options, path: str | None) -> Dataset:
    return prepared(options, ("column",), path, _graphs)


def graph_of(atoms: np.ndarray, bonds: np.ndarray, elements: list[int]) -> Graph:
    upper = np.triu(bonds, 1)
    return Graph([elements[kind] for kind in atoms], [(i, j, int(upper[i, j])) for i, j in np.argwhere(upper).tolist()])
