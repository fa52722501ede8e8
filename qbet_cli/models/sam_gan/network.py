"""The generator's network."""

from itertools import pairwise

from torch import Tensor, nn

from qbet_cli.kernels.tiles import Batch, fold, unfold
from qbet_cli.models.building import Builder
from qbet_cli.models.layers import Linear
from qbet_cli.models.networks import GraphNetwork
from qbet_cli.models.problems import Graphs
from qbet_cli.models.sam_gan import GeneratorModel
from qbet_cli.models.transformer.circuits import circuit_uses
from qbet_cli.models.transformer.probe import TransformerProbe
from qbet_cli.models.transformer.trunk import Trunk
from qbet_cli.quantum.backends.base import Runner


class Generator(GraphNetwork):
    """h = MLP(flatten(trunk(noise))), with tanh. Atoms and bonds are linear in h, and bonds are made symmetric."""

    def __init__(self, model: GeneratorModel, problem: Graphs, runner: Runner) -> None:
        super().__init__()
        self.nodes, self.noise_shape = problem.nodes, (problem.noise_tokens, model.width)
        widths = [problem.noise_tokens * model.width, *problem.hidden_widths]
        self.trunk = Trunk(model, runner, problem.noise_tokens)
        self.mlp = nn.ModuleList(Linear(inputs, outputs) for inputs, outputs in pairwise(widths))
        self.atoms = Linear(widths[-1], problem.nodes * problem.atom_types)
        self.bonds = Linear(widths[-1], problem.nodes**2 * problem.bond_types)

    def forward(self, noise: Batch) -> tuple[Tensor, Tensor]:
        members, batch = noise.shape[:2]
        x = self.trunk(self.trunk.place(fold(noise, self.trunk.lanes(batch))))
        x = x.flatten(-2)[..., None, :]
        for layer in self.mlp:
            x = layer(x).tanh()
        atoms = unfold(self.atoms(x), batch).reshape(members, batch, self.nodes, -1)
        bonds = unfold(self.bonds(x), batch).reshape(members, batch, self.nodes, self.nodes, -1)
        return atoms, (bonds + bonds.transpose(2, 3)) / 2


BUILDER = Builder(Generator, TransformerProbe, circuit_uses)
