"""The transformer block. Screening, training and sampling all run this one `forward`."""

import torch

from qbet_cli.kernels.tiles import Tokens
from qbet_cli.models import ops
from qbet_cli.models.layers import Dropout, LayerNorm, Linear
from qbet_cli.models.transformer.attention import attention_for
from qbet_cli.models.transformer.settings import Transformer
from qbet_cli.models.transformer.view import View
from qbet_cli.models.weights import Constant, Drawn
from qbet_cli.quantum.backends.base import Runner

GAIN_SPEED = 10  # Adam moves s by about the learning rate a step, and g may have to reach 100.


class Block(Drawn):
    """H = LN(X + g attention(X)), then LN(H + FFN(H)). One head, and no output projection.

    With norm=pre it is H = X + g attention(LN(X)), then H + FFN(LN(H)).

    The gain g = exp(10 s) is one learned number, with s = 0 at first. A circuit's outputs are small and no
    weight of its own can scale them, so without g they drown in X. gain=false is the paper's block, g = 1.
    """

    def __init__(self, model: Transformer, runner: Runner, dropout: Dropout) -> None:
        super().__init__()
        self.attention = attention_for(model, runner)
        self.log_gain = self.declare("log_gain", Constant(0.0), 1) if model.gain else None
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
        attended = self.attention(x, view)
        if self.log_gain is not None:
            attended = ops.scale(attended, torch.exp(GAIN_SPEED * self.log_gain))
        return self.dropout(attended)

    def feed_forward(self, h: Tokens) -> Tokens:
        """down(GELU(up(h))), in one kernel."""
        return self.dropout(ops.feed_forward(h, self.up.weight, self.up.bias, self.down.weight, self.down.bias))
