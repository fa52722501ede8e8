"""Next-token training, and sampling."""

from collections.abc import Sequence

import numba
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from qbet_cli.kernels.stream import Stream
from qbet_cli.models.networks import SequenceNetwork
from qbet_cli.models.problems import Sequences
from qbet_cli.store.files import Arrays
from qbet_cli.store.records import Facts
from qbet_cli.tasks.dataset import Dataset, sample_rows
from qbet_cli.tasks.learner import PLATEAU, Assessment, BaseLearner, made_up_numbers
from qbet_cli.tasks.molecules.chemistry import Verdict, for_each, judge_string
from qbet_cli.tasks.molecules.metrics import summarise
from qbet_cli.tasks.smiles import Options

_CHUNK = 1024


@torch.no_grad()
def draw_tokens(network: nn.Module, chances: Tensor) -> Tensor:
    """Sample at temperature 1, by uniform numbers (members, batch, positions), until every row has ended."""
    assert isinstance(network, SequenceNetwork)
    logits_after = network.token_by_token()
    tokens = torch.zeros_like(chances, dtype=torch.long)
    latest, going = tokens[..., :1], torch.ones_like(tokens[..., :1], dtype=torch.bool)
    for position in range(chances.shape[2]):
        below = logits_after(latest)[:, :, 0].softmax(-1).cumsum(-1)[..., :-1]
        latest = (below < chances[..., position, None]).sum(-1, keepdim=True) * going
        tokens[..., position, None], going = latest, latest > 0
        if not going.any():
            break
    return tokens


def sample(network: nn.Module, facts: Facts, seeds: Sequence[int], name: str, count: int) -> list[list[Verdict]]:
    """`count` samples of each member, judged. One that never ends is invalid."""
    vocabulary, device = np.array(facts["vocabulary"], object), next(network.parameters()).device
    strings: list[list[str]] = [[] for _ in seeds]
    for start in range(0, count, _CHUNK):
        chances = Stream(seeds, start).uniform(name, (min(_CHUNK, count - start), facts["positions"]))
        drawn = draw_tokens(network, torch.from_numpy(chances).to(device)).cpu().numpy()
        for own, rows in zip(strings, drawn, strict=True):
            own += ["" if row[-1] else "".join(row) for row in vocabulary[rows].tolist()]
    different = list({text for own in strings for text in own})
    verdicts = dict(zip(different, for_each(judge_string, different, numba.get_num_threads()), strict=True))
    return [[verdicts[text] for text in own] for own in strings]


class Learner(BaseLearner):
    assessed = "next_token_accuracy"
    splits_batches = True

    @staticmethod
    def problem(options: Options, facts: Facts) -> Sequences:
        return Sequences(len(facts["vocabulary"]), facts["positions"])

    @staticmethod
    def made_up(facts: Facts) -> Dataset:
        tokens = 1 + made_up_numbers("tokens", (16, min(facts["positions"] - 1, 8)), len(facts["vocabulary"]) - 1)
        rows = np.pad(tokens, ((0, 0), (1, 1)))
        return Dataset({"train": rows, "val": rows}, facts)

    @staticmethod
    def labelled_sample(data: Dataset) -> tuple[np.ndarray, np.ndarray]:
        """Training molecules' tokens, and the token after each: -1 past a molecule's end."""
        rows = data.arrays["train"][sample_rows(len(data.arrays["train"]), 256)].astype(np.int64)
        counted = (rows[:, :-1] > 0) | (np.arange(rows.shape[1] - 1) == 0)
        return rows[:, :-1], np.where(counted, rows[:, 1:], -1)

    def _predict(self, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Logits, their targets, and which of them count: a molecule's tokens and its end."""
        rows = rows[..., : int((rows > 0).sum(2).max()) + 2].long()
        counted = rows[..., :-1] > 0
        counted[..., 0] = True
        return self.network(rows[..., :-1]), rows[..., 1:], counted

    def _loss(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Each member's summed loss, and its number of tokens."""
        logits, targets, counted = self._predict(rows)
        losses = cross_entropy(logits.flatten(0, 2), targets.flatten(), reduction="none").view(targets.shape)
        return (losses * counted).sum(2).sum(1), counted.sum((1, 2))

    def step(self, number: int) -> Tensor:
        rows = self.data["train"][self.batch(number, len(self.data["train"]))]

        def loss_of(part: slice) -> Tensor:
            total, tokens = self._loss(rows[:, part])
            return total / tokens

        return self.descend_in_parts(loss_of, rows.shape[1], number, counts=(rows > 0).sum(2) + 1)

    @torch.no_grad()
    def validate(self) -> Arrays:
        totals, tokens = zip(*(self._loss(self.for_all(chunk)) for chunk in self.data["val"].split(256)), strict=True)
        return {"val_loss": (torch.stack(totals).double().sum(0) / torch.stack(tokens).sum(0)).cpu().numpy()}

    def on_plateau(self, measured: Arrays) -> np.ndarray:
        """The trivial model knows only the token before, which takes no attention."""
        rows = self.dataset.arrays["train"].astype(np.int64)
        counted = (rows[:, :-1] > 0) | (np.arange(rows.shape[1] - 1) == 0)
        kinds = len(self.dataset.facts["vocabulary"])
        pairs, counts = np.unique((rows[:, :-1] * kinds + rows[:, 1:])[counted], return_counts=True)
        chances = counts / np.bincount(pairs // kinds, counts)[pairs // kinds]
        return measured["val_loss"] > PLATEAU * -(counts @ np.log(chances)) / counts.sum()

    def finish(self) -> tuple[Arrays, Arrays]:
        drawn = sample(self.network, self.dataset.facts, self.seeds, "final", self.options.samples)
        return summarise(drawn, self.dataset.kept["known"])

    def assess(self, examples: int) -> Assessment:
        spread = self.data["val"][:: max(1, len(self.data["val"]) // examples)][:examples]  # The rows are sorted.
        logits, targets, counted = self._predict(self.for_all(spread))
        right = (logits.argmax(3) == targets)[counted].cpu().numpy()
        return Assessment(logits[counted].softmax(1).cpu().numpy(), 100 * float(right.mean()))
