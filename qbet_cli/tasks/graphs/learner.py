"""WGAN-GP training of the graph generator."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from qbet_cli.config.identity import Run
from qbet_cli.kernels.stream import Stream
from qbet_cli.models.machine import both
from qbet_cli.models.networks import GraphNetwork
from qbet_cli.models.problems import Graphs
from qbet_cli.store.files import Arrays
from qbet_cli.store.records import Facts
from qbet_cli.tasks.dataset import Dataset
from qbet_cli.tasks.graphs import Options
from qbet_cli.tasks.graphs.critic import Critic
from qbet_cli.tasks.graphs.data import graph_of
from qbet_cli.tasks.learner import Assessment, BaseLearner, gradients_of, made_up_numbers
from qbet_cli.tasks.molecules.chemistry import BONDS, Verdict, for_each, judge_graph
from qbet_cli.tasks.molecules.metrics import metrics_of, summarise

GraphBatch = tuple[Tensor, Tensor]  # atoms (members, batch, nodes, types), bonds (…, nodes, nodes, types)
_CHUNK = 1024
_PLATEAU_F1 = 5.0  # Below this, hardly any sample is a molecule.


def _draw(generator: nn.Module, stream: Stream, name: str, batch: int) -> tuple[GraphBatch, GraphBatch]:
    """Logits for fresh noise, and Gumbel noise for them: the largest of their sum is a categorical sample."""
    assert isinstance(generator, GraphNetwork)
    noise = torch.from_numpy(stream.uniform(f"{name} noise", (batch, *generator.noise_shape), -1, 1))
    atoms, bonds = generator(noise.to(next(generator.parameters()).device))

    def gumbel(part: str, like: Tensor) -> Tensor:
        return -(-torch.from_numpy(stream.uniform(f"{name} {part}", like.shape[1:])).to(like).log()).log()

    upper = torch.ones(bonds.shape[2:4], dtype=torch.bool, device=bonds.device).triu()[..., None]
    one_sided = gumbel("bonds", bonds)
    return (atoms, bonds), (gumbel("atoms", atoms), torch.where(upper, one_sided, one_sided.transpose(2, 3)))


def _judged(logits: GraphBatch, noise: GraphBatch, facts: Facts) -> list[list[Verdict]]:
    atoms, bonds = ((a + b).argmax(-1).cpu().numpy() for a, b in zip(logits, noise, strict=True))
    graphs = (
        [graph_of(*pair, facts["elements"]) for pair in zip(*member, strict=True)]
        for member in zip(atoms, bonds, strict=True)
    )
    return [for_each(judge_graph, member, 1) for member in graphs]


@torch.no_grad()
def sample(network: nn.Module, facts: Facts, seeds: Sequence[int], name: str, count: int) -> list[list[Verdict]]:
    """`count` samples of each member, judged."""
    verdicts: list[list[Verdict]] = [[] for _ in seeds]
    for start in range(0, count, _CHUNK):
        drawn = _draw(network, Stream(seeds, start), name, min(_CHUNK, count - start))
        for own, new in zip(verdicts, _judged(*drawn, facts), strict=True):
            own += new
    return verdicts


def _energy(fake: GraphBatch, real: GraphBatch) -> Tensor:
    """The energy distance between two batches, less its term of real graphs alone.

    It pulls generated graphs towards real ones and pushes them apart, which counters mode collapse.
    """
    # Each bond stands twice in its matrix.
    a, b = (torch.cat([atoms.flatten(2), bonds.flatten(2) * 0.5**0.5], 2) for atoms, bonds in (fake, real))
    squares = (a.square().sum(2)[:, :, None] + c.square().sum(2)[:, None] - 2 * a @ c.mT for c in (b, a))
    far, near = (each.clamp_min(1e-4).sqrt().mean(2).mean(1) for each in squares)
    return 2 * far - near * a.shape[1] / max(1, a.shape[1] - 1)


class Learner(BaseLearner):
    assessed = "validity"
    memory_factor = 4.0  # Two backward passes may run at once.

    options: Options

    def __init__(self, runs: Sequence[Run], data: Dataset, device: torch.device) -> None:
        super().__init__(runs, data, device)
        self.critic = Critic(self.options, len(data.facts["elements"]), len(BONDS))
        self.add("critic", self.critic)

    @staticmethod
    def problem(options: Options, facts: Facts) -> Graphs:
        widths = tuple(options.generator_widths)
        return Graphs(facts["nodes"], len(facts["elements"]), len(BONDS), options.noise_tokens, widths)

    @staticmethod
    def made_up(facts: Facts) -> Dataset:
        nodes = facts["nodes"]
        atoms = made_up_numbers("atoms", (16, nodes), len(facts["elements"]))
        upper = np.triu(made_up_numbers("bonds", (16, nodes, nodes), 2), 1)
        return Dataset({"atoms": atoms, "bonds": upper + upper.mT}, facts, kept={"known": np.zeros(0, np.uint64)})

    def _graphs(self, atoms: Tensor, bonds: Tensor) -> GraphBatch:
        """No node is bonded to itself."""
        return atoms, bonds * (1 - torch.eye(bonds.shape[2], device=self.device))[..., None]

    def _real(self, number: int) -> GraphBatch:
        rows = self.batch(number, len(self.data["atoms"]))
        kinds = {"atoms": len(self.dataset.facts["elements"]), "bonds": len(BONDS)}
        return self._graphs(
            *(nn.functional.one_hot(self.data[name][rows].long(), n).float() for name, n in kinds.items())
        )

    def _fake(self, number: int, name: str, batch: int) -> GraphBatch:
        self.reseed(number)
        logits, noise = _draw(self.network, Stream(self.seeds, number), name, batch)
        soft = []
        for a, b in zip(logits, noise, strict=True):  # Softmax is slow along a short last axis.
            soft.append(((a + b) / self.options.temperature).movedim(-1, 1).softmax(1).movedim(1, -1).contiguous())
        return self._graphs(*soft)

    def _penalty(self, real: GraphBatch, fake: Sequence[Tensor], share: Tensor) -> Tensor:
        """λ (‖∇ critic‖ - 1)², at points between real and generated graphs."""
        between = [
            torch.lerp(a, b, t).requires_grad_() for a, b, t in zip(real, fake, (share, share[..., None]), strict=True)
        ]
        slopes = torch.autograd.grad(self.critic(*between).sum(), between, create_graph=True)
        steepness = (torch.stack([each.square().flatten(2).sum(2) for each in slopes]).sum(0) + 1e-12).sqrt()
        return (self.options.penalty * (steepness - 1).square()).mean(1)

    def _gap(self, real: GraphBatch, fake: Sequence[Tensor]) -> Tensor:
        """critic(generated) - critic(real)"""
        of_real, of_fake = self.critic(*(torch.cat(pair, 1) for pair in zip(real, fake, strict=True))).chunk(2, 1)
        return (of_fake - of_real).mean(1)

    def _train_critic(self, number: int, turn: int, real: GraphBatch, fake: Sequence[Tensor]) -> None:
        """Its loss is the gap plus the penalty, and each is about half of the work."""
        share, optimiser = self.uniform(f"between {turn}", number, real[0].shape[1], 1, 1), self.trained["critic"][1]
        of_penalty, of_gap = both(
            lambda: gradients_of(self._penalty(real, fake, share), optimiser.weights),
            lambda: gradients_of(self._gap(real, fake), optimiser.weights),
            self.device,
        )
        optimiser.step([a + b for a, b in zip(of_penalty, of_gap, strict=True)], self.rate(number))

    def step(self, number: int) -> Tensor:
        turns = self.options.critic_steps
        reals = [self._real(number * turns + turn) for turn in range(turns)]
        sizes = [atoms.shape[1] for atoms, _ in reals]
        with torch.no_grad():  # The generator does not change between the critic's steps.
            atoms, bonds = (each.split(sizes, 1) for each in self._fake(number, "critic", sum(sizes)))
        for turn, real in enumerate(reals):
            self._train_critic(number, turn, real, (atoms[turn], bonds[turn]))
        fake = self._fake(number, "generator", real[0].shape[1])
        loss = self.options.spread * _energy(fake, real) - self.critic(*fake).mean(1)
        return self.descend(loss, number)

    def validate(self) -> Arrays:
        drawn = sample(self.network, self.dataset.facts, self.seeds, "validation", self.options.validation_samples)
        metrics, _ = summarise(drawn, self.dataset.kept["known"])
        return {f"val_{name}": metrics[name] for name in ("f1", "validity", "uniqueness")}

    def on_plateau(self, measured: Arrays) -> np.ndarray:
        return measured["val_f1"] < _PLATEAU_F1

    def finish(self) -> tuple[Arrays, Arrays]:
        drawn = sample(self.network, self.dataset.facts, self.seeds, "final", self.options.samples)
        return summarise(drawn, self.dataset.kept["known"])

    def assess(self, examples: int) -> Assessment:
        logits, noise = _draw(self.network, Stream(self.seeds), "assessment", examples)
        validity = metrics_of(_judged(logits, noise, self.dataset.facts)[0], self.dataset.kept["known"])["validity"]
        chances = [each[0].softmax(-1).flatten(1).cpu().numpy() for each in logits]
        return Assessment(np.concatenate(chances, 1), validity)
