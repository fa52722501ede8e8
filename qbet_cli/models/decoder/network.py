"""The decoder's network."""

from collections.abc import Callable, Sequence
from functools import partial

from torch import Tensor

from qbet_cli.kernels.tiles import Batch, fold, unfold
from qbet_cli.models import ops
from qbet_cli.models.building import Builder
from qbet_cli.models.decoder import DecoderModel
from qbet_cli.models.layers import Embedding, Linear
from qbet_cli.models.networks import SequenceNetwork
from qbet_cli.models.problems import Sequences
from qbet_cli.models.transformer.circuits import circuit_uses
from qbet_cli.models.transformer.features import attention_outputs
from qbet_cli.models.transformer.probe import TransformerProbe
from qbet_cli.models.transformer.trunk import Trunk
from qbet_cli.models.transformer.view import Memory
from qbet_cli.quantum.backends.base import Runner


class Decoder(SequenceNetwork):
    """logits = head(trunk(embed(tokens))), under a causal mask"""

    def __init__(self, model: DecoderModel, problem: Sequences, runner: Runner) -> None:
        super().__init__()
        self.kinds = problem.kinds
        self.embed = Embedding(problem.kinds, model.width)
        self.trunk = Trunk(model, runner, problem.length)
        self.head = Linear(model.width, problem.kinds)

    def forward(self, tokens: Tensor, memories: Sequence[Memory] = ()) -> Batch:
        """With `memories`, the tokens follow those of the earlier calls."""
        batch = tokens.shape[1]
        one_hot = ops.one_hot(fold(tokens[..., None], self.trunk.lanes(batch)), self.kinds)
        x = self.embed(one_hot.to(self.embed.weight.dtype))
        x = self.trunk.place(x, first=memories[0].length if memories else 0)
        return unfold(self.head(self.trunk(x, causal=True, memories=memories)), batch)

    def token_by_token(self) -> Callable[[Tensor], Batch]:
        return partial(self, memories=self.trunk.new_memories())


BUILDER = Builder(Decoder, TransformerProbe, circuit_uses, attention_outputs)
