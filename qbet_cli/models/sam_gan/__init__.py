"""SAM-GAN's generator: a transformer over noise, and an MLP that turns it into a graph."""

from qbet_cli.models.problems import Graphs
from qbet_cli.models.transformer.settings import Transformer


class GeneratorModel(Transformer):
    solves = (Graphs,)
    learns_positions = False
    readout = "flatten"


MODEL = GeneratorModel
