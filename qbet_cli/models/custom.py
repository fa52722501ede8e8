"""A user's own PyTorch module as attention."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from qbet_cli.config.plugins import call
from qbet_cli.config.specs import Model, Part
from qbet_cli.errors import QbetError
from qbet_cli.kernels.stream import Stream
from qbet_cli.kernels.tiles import Tokens
from qbet_cli.models import ops
from qbet_cli.models.attention import Attention
from qbet_cli.models.weights import Shape


def seed_globals(seed: int) -> None:
    """Seed the global generators that users' code draws from. They keep 32 bits of a seed."""
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_available():
        torch.cuda.manual_seed_all(seed)
    np.random.seed(seed)
    random.seed(seed)


@contextmanager
def restoring_globals() -> Iterator[None]:
    states = torch.get_rng_state(), np.random.get_state(), random.getstate()
    try:
        yield
    finally:
        torch.set_rng_state(states[0])
        np.random.set_state(states[1])
        random.setstate(states[2])


@dataclass(frozen=True, eq=False)
class _Constructed:
    """A parameter of a user's module, as its own constructor draws it."""

    owner: "Custom"
    parameter: str

    def draw(self, stream: Stream, name: str, shape: Shape) -> np.ndarray:
        modules = self.owner.constructed(stream, name.rpartition(".")[0])
        return np.stack([module.get_parameter(self.parameter).detach().float().numpy() for module in modules])


class Custom(Attention):
    """A user's `Module(width)`, called as `module(queries, context, mask)` for each member."""

    def __init__(self, spec: Model, part: Part, width: int) -> None:
        super().__init__(spec)
        self.part, self.width = part, width
        self._made: tuple[Stream | None, list[nn.Module]] = (None, [])
        self._template = self.constructed(Stream(0), "")  # In a list, where `parameters` does not look.
        self.names = {name: "own/" + name.replace(".", "/") for name, _ in self._template[0].named_parameters()}
        for name, parameter in self._template[0].named_parameters():
            own = self.declare(self.names[name], _Constructed(self, name), *parameter.shape)
            own.requires_grad_(parameter.requires_grad)

    def constructed(self, stream: Stream, path: str) -> list[nn.Module]:
        if self._made[0] is not stream:
            modules = []
            with restoring_globals():
                for word in stream.words(path):
                    seed_globals(word)
                    modules.append(call(self.part, {}, self.width))
            if not isinstance(modules[0], nn.Module):
                raise QbetError(f"{self.part.name}: {self.part.function} must give a torch.nn.Module.")
            self._made = (stream, [module.eval() for module in modules])
        return self._made[1]

    def project(self, queries: Tokens, context: Tokens) -> Sequence[Tokens]:
        return queries, context, context

    def mix(self, q: Tokens, k: Tokens, v: Tokens, first: int | None) -> Tokens:
        queries, context = (each.movedim(-1, 2).flatten(1, 2) for each in (q, k))
        mask = None if first is None else ops.visible(q.shape[2], k.shape[2], first, q.device)
        module = self._template[0].to(q)
        outputs: list[Tensor] = []
        for member in range(len(q)):
            weights = {name: getattr(self, own)[member] for name, own in self.names.items()}
            outputs.append(torch.func.functional_call(module, weights, (queries[member], context[member], mask)))
            if outputs[-1].shape != queries.shape[1:]:
                raise QbetError(f"{self.part.name} gave shape {tuple(outputs[-1].shape)}, not that of its queries.")
        return torch.stack(outputs).unflatten(1, (q.shape[1], -1)).movedim(2, -1)
