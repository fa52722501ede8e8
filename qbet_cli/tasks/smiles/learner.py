"""Next-token training of the decoder, and sampling from it."""

from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from qbet_cli.config.specs import Run
from qbet_cli.kernels.stream import Stream
from qbet_cli.models.architectures import Decoder
from qbet_cli.models.transformer import Cache, Drop
from qbet_cli.quantum.backends.base import Runner
from qbet_cli.store.files import Arrays
from qbet_cli.tasks.dataset import Dataset
from qbet_cli.tasks.learner import Assessment, BaseLearner
from qbet_cli.tasks.molecules.chemistry import Verdict, for_each, judge_string
from qbet_cli.tasks.molecules.metrics import summarise

_CHUNK = 1024


@torch.no_grad()
def draw_tokens(decoder: nn.Module, chances: Tensor) -> Tensor:
    """Sample at temperature 1, by uniform numbers (members, batch, positions), until every row has ended."""
    assert isinstance(decoder, Decoder)
    caches: list[Cache] = [[] for _ in decoder.trunk.blocks]
    tokens = torch.zeros_like(chances, dtype=torch.long)
    latest, going = tokens[..., :1], torch.ones_like(tokens[..., :1], dtype=torch.bool)
    for position in range(chances.shape[2]):
        below = decoder(latest, first=position, caches=caches)[:, :, 0].softmax(-1).cumsum(-1)[..., :-1]
        latest = (below < chances[..., position, None]).sum(-1, keepdim=True) * going
        tokens[..., position, None], going = latest, latest > 0
        if not going.any():
            break
    return tokens


def sample(
    network: nn.Module, facts: dict[str, Any], seeds: Sequence[int], name: str, count: int
) -> list[list[Verdict]]:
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

    def __init__(self, run: Run, seeds: Sequence[int], data: Dataset, device: torch.device) -> None:
        super().__init__(run, seeds, data, device)
        self.epoch_steps = self.batches(len(self.data["train"]))

    @staticmethod
    def build(run: Run, facts: dict[str, Any], runner: Runner) -> nn.Module:
        return Decoder(run.model, runner, len(facts["vocabulary"]), facts["positions"])

    def _predict(self, rows: Tensor, drop: Drop = None) -> tuple[Tensor, Tensor, Tensor]:
        """Logits, their targets, and which of them count: a molecule's tokens and its end."""
        rows = rows[..., : int((rows > 0).sum(2).max()) + 2].long()
        counted = rows[..., :-1] > 0
        counted[..., 0] = True
        return self.network(rows[..., :-1], drop), rows[..., 1:], counted

    def _loss(self, rows: Tensor, drop: Drop = None) -> tuple[Tensor, Tensor]:
        """Each member's summed loss, and its number of tokens."""
        logits, targets, counted = self._predict(rows, drop)
        losses = cross_entropy(logits.flatten(0, 2), targets.flatten(), reduction="none").view(targets.shape)
        return (losses * counted).sum(2).sum(1), counted.sum((1, 2))

    def step(self, number: int) -> Tensor:
        rows = self.data["train"][self.batch(number, len(self.data["train"]))]
        total, tokens = self._loss(rows, self.dropout(number))
        return self.descend(total / tokens, number)

    @torch.no_grad()
    def validate(self) -> Arrays:
        totals, tokens = zip(*(self._loss(self.for_all(chunk)) for chunk in self.data["val"].split(256)), strict=True)
        return {"val_loss": (torch.stack(totals).double().sum(0) / torch.stack(tokens).sum(0)).cpu().numpy()}

    def finish(self) -> tuple[Arrays, Arrays]:
        drawn = sample(self.network, self.dataset.facts, self.seeds, "final", self.run.options["samples"])
        return summarise(drawn, self.dataset.kept["known"])

    def assess(self, examples: int) -> Assessment:
        spread = self.data["val"][:: max(1, len(self.data["val"]) // examples)][:examples]  # The rows are sorted.
        logits, targets, counted = self._predict(self.for_all(spread))
        right = (logits.argmax(3) == targets)[counted].cpu().numpy()
        return Assessment(logits[counted].softmax(1).cpu().numpy(), 100 * float(right.mean()))
