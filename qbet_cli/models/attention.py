"""Single-head attention: classical or quantum."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from qbet_cli.config.specs import Model
from qbet_cli.kernels.tiles import Tokens
from qbet_cli.models import ops
from qbet_cli.models.inits import angle_prior
from qbet_cli.models.layers import Linear
from qbet_cli.models.weights import Drawn
from qbet_cli.quantum.backends.base import Runner
from qbet_cli.quantum.parts import attention_circuits


class Attention(Drawn, ABC):
    """Projects tokens one by one, then mixes them, so that callers can reuse projections."""

    def __init__(self, spec: Model) -> None:
        super().__init__()
        self.scores = spec.scores or "dot"

    @abstractmethod
    def project(self, queries: Tokens, context: Tokens) -> Sequence[Tokens]:
        """The queries' q, and the context's k and v."""

    def mix(self, q: Tokens, k: Tokens, v: Tokens, first: int | None) -> Tokens:
        return ops.attend(q, k, v, self.scores, first)


class Classical(Attention):
    def __init__(self, spec: Model, width: int) -> None:
        super().__init__(spec)
        self.query, self.key, self.value = (Linear(width, width, bias=False) for _ in range(3))

    def project(self, queries: Tokens, context: Tokens) -> Sequence[Tokens]:
        return self.query(queries), self.key(context), self.value(context)


class Quantum(Attention):
    def __init__(self, spec: Model, runner: Runner) -> None:
        super().__init__(spec)
        score, value = attention_circuits(spec)
        self.runner, self.circuits = runner, {"query": score, "key": score, "value": value}
        self.query = self.declare("query", angle_prior(spec, score, "query"), score.angles)
        self.key = self.declare("key", angle_prior(spec, score, "key"), score.angles)
        self.value = self.declare("value", angle_prior(spec, value, "value"), value.angles)
        self.requires_grad_(spec.ablate != "frozen")

    def project(self, queries: Tokens, context: Tokens) -> Sequence[Tokens]:
        circuits, angles = tuple(self.circuits.values()), (self.query, self.key, self.value)
        if queries is context:
            return self.runner.run(circuits, context, angles)
        return *self.runner.run(circuits[:1], queries, angles[:1]), *self.runner.run(circuits[1:], context, angles[1:])
