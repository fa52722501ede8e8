"""A user's own PyTorch module as a layer with members.

Each member is an instance of the module, drawn by the module's own constructor. The adapter stacks
their parameters and buffers, so that optimisers and checkpoints see an ordinary layer, and each
instance's tensors are views of those stacks. The instances keep their own tensor objects: a layer
such as PennyLane's TorchLayer holds further references to them, and would ignore any stand-in.
"""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from qbet_cli.config.plugins import call_as, function_of
from qbet_cli.config.specs import Part
from qbet_cli.errors import QbetError, QbetWarning
from qbet_cli.kernels.stream import Stream
from qbet_cli.kernels.tiles import first_order
from qbet_cli.models.instances import Factory, input_for, restoring_globals, seed_globals, watching_libraries
from qbet_cli.models.weights import Drawn, SharedDraws


def stacked_name(name: str) -> str:
    return "own/" + name.replace(".", "/")


def _tensors(instance: nn.Module) -> dict[str, Tensor]:
    return dict(instance.named_parameters()) | dict(instance.named_buffers())


class _HandOver(torch.autograd.Function):
    """Runs an instance, and hands the gradients of its parameters to their rows of the stacks."""

    @staticmethod
    def forward(ctx: Any, run: Callable[..., Tensor], name: str, own: dict[str, Tensor], *given: Tensor) -> Tensor:
        """`given` holds the inputs, and then the rows."""
        inputs = [x.detach().requires_grad_(x.requires_grad) for x in given[: len(given) - len(own)]]
        with torch.enable_grad():
            out = run(*inputs)
        ctx.graph = name, out, inputs, own
        return out.detach()

    @staticmethod
    @first_order
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        name, out, inputs, own = ctx.graph
        sources = [*inputs, *own.values()]
        wanted = [each for each in sources if each.requires_grad]
        found = torch.autograd.grad(out, wanted, grad, allow_unused=True) if out.requires_grad else ()
        gradients = dict(zip(map(id, wanted), found, strict=False))
        stuck = [key for key, each in own.items() if each.requires_grad and gradients.get(id(each)) is None]
        if stuck:
            message = f"{name}: the parameter {', '.join(stuck)} gets no gradient, so it is never trained."
            warnings.warn(message, QbetWarning, stacklevel=1)
        return None, None, None, *(gradients.get(id(each)) for each in sources)


class UserModule(Drawn):
    is_random = True

    def __init__(self, part: Part, arguments: Sequence[Any], example: Tensor | None = None) -> None:
        """The part's function takes `arguments`. An `example` input gives lazy layers their shapes."""
        super().__init__()
        self.part, self.example = part, example
        self.factory = Factory(partial(call_as, part, function_of(part, {}), *arguments), part.name)
        self.factory.check_freshness()
        self.instances: list[nn.Module] = []  # In a list, where `parameters` and `to` do not look.
        self.ran_a_circuit: bool | None = None  # None until it has run
        self.reseed(Stream(0))
        (template,) = self._made([0])
        for name, parameter in template.named_parameters():
            empty = parameter.new_empty(0, *parameter.shape)
            self.register_parameter(stacked_name(name), nn.Parameter(empty, parameter.requires_grad))
        for name, buffer in template.named_buffers():
            self.register_buffer(stacked_name(name), buffer.new_empty(0, *buffer.shape))

    def _made(self, seeds: Sequence[int]) -> list[nn.Module]:
        instances = []
        with restoring_globals():
            for seed in seeds:
                instance = self.factory(seed)
                if self.example is not None and any(map(nn.parameter.is_lazy, instance.parameters())):
                    instance(input_for(instance, self.example))
                instances.append(instance)
        return instances

    def draws(self, name: str) -> bool:
        return True

    def draw(self, stream: Stream, path: str, shared: SharedDraws) -> None:
        self.members = len(stream)
        self.instances = self._made(stream.words(path))
        self.reseed(stream)
        drawn = [_tensors(instance) for instance in self.instances]
        for name in drawn[0]:
            stack = getattr(self, stacked_name(name))
            stack.data = torch.stack([own[name].detach() for own in drawn]).to(stack)

    def reseed(self, stream: Stream) -> None:
        self.stream, self.calls = stream, 0

    def instance(self, member: int) -> nn.Module:
        """A member's module, on its rows of the stacks and in this layer's mode."""
        instance = self.instances[member]
        for name, tensor in _tensors(instance).items():
            row = getattr(self, stacked_name(name)).data[member]
            if tensor.device != row.device:
                instance.to(row.device)
                return self.instance(member)
            tensor.data = row
        return instance if instance.training == self.training else instance.train(self.training)

    def each_member(self, inputs: Sequence[Tensor], *shared: Any) -> Tensor:
        """`instance(*own inputs, *shared)` for each member, stacked. Each input starts with the members."""
        if self.ran_a_circuit is None:
            self.ran_a_circuit = any(getattr(each, "has_circuit", False) for each in self.instances[0].modules())
            with watching_libraries() as libraries:
                out = self.each_member(inputs, *shared)
            self.ran_a_circuit |= bool(libraries)
            return out
        self.calls += 1
        seeds = self.stream.words(f"{self.part.name} {self.calls}")
        rows = {name: stack.unbind() for name, stack in self.named_parameters()} if torch.is_grad_enabled() else {}
        outputs = []
        with restoring_globals():
            for member, own_inputs in enumerate(zip(*inputs, strict=True)):
                seed_globals(seeds[member % len(seeds)])
                instance = self.instance(member)
                run = partial(self._run, instance, member, shared)
                if torch.is_grad_enabled():
                    own = dict(instance.named_parameters())
                    own_rows = [rows[stacked_name(name)][member] for name in own]
                    outputs.append(_HandOver.apply(run, self.part.name, own, *own_inputs, *own_rows))
                else:
                    outputs.append(run(*own_inputs))
        return torch.stack(outputs)

    def call(self, instance: nn.Module, inputs: Sequence[Tensor], shared: Sequence[Any]) -> Any:
        return instance(*(input_for(instance, x) for x in inputs), *shared)

    def _run(self, instance: nn.Module, member: int, shared: Sequence[Any], *inputs: Tensor) -> Tensor:
        out = self.call(instance, inputs, shared)
        if not isinstance(out, Tensor):
            raise QbetError(f"{self.part.name} must give one tensor, but gave {type(out).__name__}.")
        if self.training:  # A module may have replaced a buffer, and not changed it in place.
            for name, buffer in instance.named_buffers():
                getattr(self, stacked_name(name)).data[member] = buffer.detach()
        return out.to(inputs[0])
