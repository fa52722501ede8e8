"""The logits of a user's module over many trials: rebuilt for each, or one module under drawn weights."""

from collections.abc import Callable, Iterator, Mapping
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from qbet_cli.errors import QbetError, cause_of
from qbet_cli.kernels.stream import Stream
from qbet_cli.models.batching import Batching
from qbet_cli.models.instances import Factory, input_for, restoring_globals, seed_globals

Sampler = Callable[[tuple[int, ...]], Tensor | np.ndarray]
Init = Sampler | Mapping[str, Sampler]

_BLOCK, _BLOCK_FLOATS = 4096, 2**24
_INIT_ADVICE = (
    "init= takes a function of a shape that returns an array of that shape, such as torch.randn, or a dict of "
    "such functions by parameter name. Call the functions of torch.nn.init inside make_model."
)


def _one_logit(out: Tensor, rows: int) -> Tensor:
    """Of two logits, the second less the first: it is above 0 where class 1 wins."""
    if out.numel() == rows:
        return out.reshape(rows)
    if out.numel() == 2 * rows and len(out) == rows:
        pairs = out.reshape(rows, 2)
        return pairs[:, 1] - pairs[:, 0]
    raise QbetError(f"The model must give one logit, or two, for each of {rows} inputs, but gave {tuple(out.shape)}.")


def rebuilt_logits(factory: Factory, inputs: Tensor, trials: int, seed: int) -> Iterator[Tensor]:
    """Blocks of (trials, inputs), from a new module for each trial."""
    batching = Batching("The model")
    for start in range(0, trials, _BLOCK):
        logits = []
        for word in Stream(seed, np.arange(start, min(start + _BLOCK, trials))).words("factory"):
            model = factory(word)
            with torch.no_grad():
                logits.append(_one_logit(batching(model, inputs), len(inputs)))
        yield torch.stack(logits)


def _samplers(init: Init, names: list[str]) -> Mapping[str, Sampler]:
    samplers = init if isinstance(init, Mapping) else dict.fromkeys(names, init)
    if not names or samplers.keys() != set(names):
        listed = ", ".join(names) or "it has none"
        raise QbetError(f"init= needs a sampler for each of the model's parameters: {listed}.")
    return samplers


def _drawn(sampler: Sampler, shape: tuple[int, ...], name: str) -> Tensor:
    try:
        drawn = torch.as_tensor(sampler(shape))
    except Exception as error:
        raise QbetError(f"{_INIT_ADVICE} For the shape {shape} of {name}: {cause_of(error)}") from error
    if drawn.shape != shape:
        raise QbetError(f"init= was asked for shape {shape} of {name}, and gave {tuple(drawn.shape)}. {_INIT_ADVICE}")
    return drawn


def drawn_logits(factory: Factory, inputs: Tensor, trials: int, seed: int, init: Init) -> Iterator[Tensor]:
    """Blocks of (trials, inputs), from one module whose parameters `init` draws."""
    word = Stream(seed).words("factory")[0]
    model, batching = factory(word), Batching("The model")
    with torch.no_grad():
        with restoring_globals():  # On a spare module, so that the check uses up none of the model's shots.
            batching(factory(word), inputs)
        _one_logit(batching(model, inputs), len(inputs))  # This also gives lazy layers their shapes.
    own = dict(model.named_parameters())
    samplers = _samplers(init, list(own))
    floats = sum(each.numel() + len(inputs) * max(each.shape, default=1) for each in own.values())
    block, in_one_call = max(1, min(_BLOCK, _BLOCK_FLOATS // floats)), True
    for start in range(0, trials, block):
        seed_globals(Stream(seed, start).words("init")[0])
        weights = {}
        for name, like in own.items():  # Whole blocks are drawn, so that more trials keep the first ones.
            weights[name] = _drawn(samplers[name], (block, *like.shape), name)[: trials - start].to(like)
        with torch.no_grad():
            count = min(block, trials - start)
            looped = (_one_trial(model, batching, inputs, weights, trial) for trial in range(count))
            first = list(islice(looped, 2))
            logits = None
            if in_one_call and batching.form == "batch":
                logits = _if_it_agrees(model, inputs, weights, torch.stack(first))
            if logits is None:
                logits, in_one_call = torch.stack([*first, *looped]), False
        yield logits


def _one_trial(model: nn.Module, batching: Batching, inputs: Tensor, weights: dict[str, Tensor], trial: int) -> Tensor:
    for name, parameter in model.named_parameters():
        parameter.copy_(weights[name][trial])
    return _one_logit(batching(model, inputs), len(inputs))


def _if_it_agrees(model: nn.Module, inputs: Tensor, weights: dict[str, Tensor], first: Tensor) -> Tensor | None:
    """All trials in one call, checked against the first ones run singly.

    Some layers cannot be batched. Others, such as TorchLayer, keep their own references to their
    parameters, and would silently ignore the batched ones.
    """

    def forward(own: dict[str, Tensor]) -> Tensor:
        return _one_logit(torch.func.functional_call(model, own, input_for(model, inputs)), len(inputs))

    try:
        logits = torch.vmap(forward)(weights)
    except Exception:
        return None
    largest = first.nan_to_num().abs().max().item()
    return logits if torch.allclose(logits[: len(first)], first, rtol=1e-3, atol=1e-5 * largest) else None
