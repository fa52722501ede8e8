"""The transformer block. Screening, training and sampling all run this one `forward`."""

from qbet_cli.kernels.tiles import Tokens
from qbet_cli.models import ops
from qbet_cli.models.layers import Dropout, LayerNorm, Linear
from qbet_cli.models.transformer.attention import attention_for
from qbet_cli.models.transformer.settings import Transformer
from qbet_cli.models.transformer.view import View
from qbet_cli.models.weights import Drawn
from qbet_cli.quantum.backends.base import Runner


class Block(Drawn):
    """H = LN(X + attention(X)), then LN(H + FFN(H)). One head, and no output projection.

    With norm=pre it is H = X + attention(LN(X)), then H + FFN(LN(H)).
    """

    def __init__(self, model: Transformer, runner: Runner, dropout: Dropout) -> None:
        super().__init__()
        self.attention = attention_for(model, runner)
        self.up = Linear(model.width, model.ffn_ratio * model.width)
        self.down = Linear(model.ffn_ratio * model.width, model.width)
        self.norm1 = LayerNorm(model.width)
        self.norm2 = LayerNorm(model.width)
        self.dropout = dropout
        self.norm_first = model.norm == "pre"

    def forward(self, x: Tokens, view: View) -> Tokens:
        """`view.queries(x)` is x itself, unless a shortcut is taken."""
        if self.norm_first:
            h = view.queries(x) + self.attend(self.norm1(x), view)
            return h + self.feed_forward(self.norm2(h))
        h = self.norm1(view.queries(x), plus=self.attend(x, view))
        return self.norm2(h, plus=self.feed_forward(h))

    def attend(self, x: Tokens, view: View) -> Tokens:
        return self.dropout(self.attention(x, view))

    def feed_forward(self, h: Tokens) -> Tokens:
        """down(GELU(up(h))), in one kernel."""
        return self.dropout(ops.feed_forward(h, self.up.weight, self.up.bias, self.down.weight, self.down.bias))
