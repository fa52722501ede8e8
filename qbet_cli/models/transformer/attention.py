"""Single-head attention: classical, quantum, or a user's own module."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch

from qbet_cli.config.specs import Part
from qbet_cli.errors import QbetError
from qbet_cli.kernels.tiles import Tokens
from qbet_cli.models import ops
from qbet_cli.models.adapter import UserModule
from qbet_cli.models.layers import Linear, WithCircuits
from qbet_cli.models.transformer.circuits import attention_circuits, init_of
from qbet_cli.models.transformer.settings import Transformer
from qbet_cli.models.transformer.view import View
from qbet_cli.models.weights import Drawn
from qbet_cli.quantum.backends.base import Runner


class Attention(Drawn, ABC):
    """attention(X) = weights(Q, K) V, where Q, K and V are projections of each token of X alone."""

    is_attention = True
    scores: str

    @abstractmethod
    def project(self, queries: Tokens, context: Tokens) -> Sequence[Tokens]:
        """The queries' q, and the context's k and v."""

    def mix(self, q: Tokens, k: Tokens, v: Tokens, first: int | None) -> Tokens:
        return ops.attend(q, k, v, self.scores, first)

    def forward(self, x: Tokens, view: View) -> Tokens:
        if view.choices is None:
            q, k, v = self.project(view.queries(x), x)
        else:  # Each distinct token is projected once.
            q, k, v = self.project(x, x)
            q, k, v = view.queries(q), view.tokens(k), view.tokens(v)
        first = view.first()
        if view.memory:
            k, v = view.memory.extended(k, v)
        return self.mix(q, k, v, first)


class Classical(Attention):
    """Three linear maps without bias."""

    def __init__(self, width: int, scores: str) -> None:
        super().__init__()
        self.scores = scores
        self.query = Linear(width, width, bias=False)
        self.key = Linear(width, width, bias=False)
        self.value = Linear(width, width, bias=False)

    def project(self, queries: Tokens, context: Tokens) -> Sequence[Tokens]:
        return self.query(queries), self.key(context), self.value(context)


class Quantum(Attention, WithCircuits):
    """Three circuits, each of which encodes a token and is measured."""

    def __init__(self, model: Transformer, scores: str, runner: Runner) -> None:
        super().__init__(runner)
        self.scores = scores
        score, value = attention_circuits(model)
        self.query = self.declare_angles("query", score, init_of(model), "query")
        self.key = self.declare_angles("key", score, init_of(model), "key")
        self.value = self.declare_angles("value", value, init_of(model), "value")
        self.requires_grad_(model.ablate != "frozen")

    def project(self, queries: Tokens, context: Tokens) -> Sequence[Tokens]:
        circuits, angles = tuple(self.circuits.values()), (self.query, self.key, self.value)
        if queries is context:  # Then all three start from one encoded state.
            return self.runner.run(circuits, context, angles)
        (q,) = self.runner.run(circuits[:1], queries, angles[:1])
        k, v = self.runner.run(circuits[1:], context, angles[1:])
        return q, k, v


class Mean(Attention):
    """The mean of the tokens in sight. It is a hybrid's twin: the same network with no circuit."""

    scores = "dot"

    def project(self, queries: Tokens, context: Tokens) -> Sequence[Tokens]:
        return torch.zeros_like(queries[..., :1]), torch.zeros_like(context[..., :1]), context


class Own(Attention, UserModule):
    """A user's `Module(width)`, called as `module(queries, context, mask)` on (batch, tokens, width)."""

    def __init__(self, part: Part, width: int) -> None:
        super().__init__(part, [width])

    def project(self, queries: Tokens, context: Tokens) -> Sequence[Tokens]:
        return queries, context, context

    def mix(self, q: Tokens, k: Tokens, v: Tokens, first: int | None) -> Tokens:
        queries, context = q.flatten(1, 2), k.flatten(1, 2)
        mask = None if first is None else ops.visible(q.shape[-2], k.shape[-2], first, q.device)
        out = self.each_member([queries, context], mask)
        if out.shape != queries.shape:
            raise QbetError(f"{self.part.name} gave shape {tuple(out.shape[1:])}, not that of its queries.")
        return out.reshape(q.shape)


def attention_for(model: Transformer, runner: Runner) -> Attention:
    if model.module:
        return Own(model.module, model.width)
    if model.ablate == "twin":
        return Mean()
    scores = model.scores or "dot"
    return Quantum(model, scores, runner) if model.has_circuit else Classical(model.width, scores)
