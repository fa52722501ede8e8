"""Screening any PyTorch module from Python."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from qbet_cli.complexity.lz76 import pack
from qbet_cli.complexity.scores import Scores, score
from qbet_cli.config.limits import MAX_BITS, MAX_TRIALS, check_trials
from qbet_cli.errors import QbetError
from qbet_cli.kernels.stream import Stream
from qbet_cli.models.instances import Factory, input_for, restoring_globals, seed_globals
from qbet_cli.models.probes import bit_strings

Sampler = Callable[[tuple[int, ...]], Tensor | np.ndarray]
Init = Sampler | Mapping[str, Sampler]

_BLOCK, _BLOCK_FLOATS = 4096, 2**24


@dataclass(frozen=True)
class Screened(Scores):
    n_bits: int
    packed: np.ndarray = field(repr=False, compare=False)

    @property
    def tables(self) -> np.ndarray:
        """Bits, (trials, 2^n), for the inputs in ascending order with the first bit most significant."""
        return np.unpackbits(self.packed, axis=1, count=2**self.n_bits, bitorder="little")


def _one_logit(out: object, rows: int) -> Tensor:
    if not isinstance(out, Tensor) or out.numel() != rows:
        found = f"shape {tuple(out.shape)}" if isinstance(out, Tensor) else type(out).__name__
        raise QbetError(f"The model must give one logit for each of {rows} inputs, but gave {found}.")
    return out.reshape(rows)


def _rebuilt(factory: Factory, inputs: Tensor, trials: int, seed: int) -> Iterator[Tensor]:
    for start in range(0, trials, _BLOCK):
        logits = []
        for word in Stream(seed, np.arange(start, min(start + _BLOCK, trials))).words("factory"):
            model = factory(word)
            with torch.no_grad():
                logits.append(_one_logit(model(input_for(model, inputs)), len(inputs)))
        yield torch.stack(logits)


def _batched(factory: Factory, inputs: Tensor, trials: int, seed: int, init: Init) -> Iterator[Tensor]:
    model = factory(Stream(seed).words("factory")[0])
    with torch.no_grad():  # This also gives lazy layers their shapes.
        _one_logit(model(input_for(model, inputs)), len(inputs))
    own = dict(model.named_parameters())
    samplers = init if isinstance(init, Mapping) else dict.fromkeys(own, init)
    if not own or samplers.keys() != own.keys():
        raise QbetError(f"init= needs a sampler for each of the model's parameters: {', '.join(own) or 'it has none'}.")

    def forward(weights: dict[str, Tensor]) -> Tensor:
        return torch.func.functional_call(model, weights, input_for(model, inputs)).reshape(len(inputs))

    floats = sum(each.numel() + len(inputs) * max(each.shape, default=1) for each in own.values())
    block, batches = max(1, min(_BLOCK, _BLOCK_FLOATS // floats)), True
    for start in range(0, trials, block):
        seed_globals(Stream(seed, start).words("init")[0])
        weights = {}
        for name, like in own.items():  # Whole blocks are drawn, so that more trials keep the first ones.
            drawn = torch.as_tensor(samplers[name](shape := (block, *like.shape)))
            if drawn.shape != shape:
                raise QbetError(f"init= was asked for shape {shape} of {name}, and gave {tuple(drawn.shape)}.")
            weights[name] = drawn[: trials - start].to(like)
        with torch.no_grad():
            looped = (_one_trial(model, inputs, weights, trial) for trial in range(min(block, trials - start)))
            first = list(islice(looped, 2))
            logits = _if_it_agrees(forward, weights, torch.stack(first)) if batches else None
            if logits is None:
                logits, batches = torch.stack([*first, *looped]), False
        yield logits


def _one_trial(model: nn.Module, inputs: Tensor, weights: dict[str, Tensor], trial: int) -> Tensor:
    for name, parameter in model.named_parameters():
        parameter.copy_(weights[name][trial])
    return model(input_for(model, inputs)).reshape(len(inputs))


def _if_it_agrees(forward: Callable[..., Tensor], weights: dict[str, Tensor], first: Tensor) -> Tensor | None:
    """All trials in one call, checked against the first ones run singly.

    Some layers cannot be batched. Others, such as TorchLayer, keep their own references to their
    parameters, and would silently ignore the batched ones.
    """
    try:
        logits = torch.vmap(forward)(weights)
    except Exception:
        return None
    return (
        logits
        if torch.allclose(logits[: len(first)], first, rtol=1e-3, atol=1e-5 * first.nan_to_num().abs().max().item())
        else None
    )


def screen(
    make_model: Callable[[], nn.Module],
    n_bits: int = 5,
    trials: int = 10_000,
    seed: int = 0,
    *,
    init: Init | None = None,
    threshold: float = 0.0,
    input_values: Sequence[float] = (0.0, 1.0),
) -> Screened:
    """Score a model that maps (batch, n_bits) floats to one logit, at random initialisation.

    `make_model` is called for each trial, with PyTorch's, NumPy's and Python's generators seeded, and
    its model runs in eval mode. With `init`, it is called once, and the parameters of many trials are
    drawn at a time as `init((trials, *shape))`: `init=torch.randn`, or a sampler for each parameter's name.
    A bit is 1 where the logit is above `threshold`. `input_values` are what a 0 and a 1 are given as.
    """
    for name, value, least, most in (
        ("n_bits", n_bits, 2, MAX_BITS),
        ("trials", trials, 2, MAX_TRIALS),
        ("seed", seed, 0, 2**32 - 1),
    ):
        if not isinstance(value, int | np.integer) or not least <= value <= most:
            raise QbetError(f"{name}={value!r}: it should be a whole number from {least} to {most:,}.")
    check_trials(trials, n_bits)
    if len(input_values) != 2 or input_values[0] == input_values[1]:
        raise QbetError(f"input_values={input_values!r}: it should be two different numbers.")
    inputs = torch.tensor([float(each) for each in input_values])[bit_strings(n_bits)]
    tables, first, repeats, low, high = [], None, True, np.inf, -np.inf
    if isinstance(make_model, nn.Module):
        raise QbetError("make_model must be a function that returns a fresh torch.nn.Module.")
    factory = Factory(make_model, "make_model")
    if init is None:
        factory.check_freshness()
    blocks = _rebuilt(factory, inputs, trials, seed) if init is None else _batched(factory, inputs, trials, seed, init)
    with restoring_globals():
        for logits in blocks:
            if not logits.isfinite().all():
                raise QbetError("The model gave a logit that is NaN or infinite, which is not a bit.")
            first = logits[0] if first is None else first
            repeats = repeats and bool((logits == first).all())
            low, high = min(low, logits.min().item()), max(high, logits.max().item())
            tables.append(pack((logits > threshold).cpu().numpy()))
    if repeats:
        cause = (
            "init= returns constants" if init else "make_model sets its own seed, or returns the same module each time"
        )
        warnings.warn(f"Every trial repeats the same logits. Most likely {cause}.", stacklevel=2)
    if low > threshold or high <= threshold:
        cause = (
            "If the model ends in a sigmoid, remove it or pass threshold=0.5."
            if 0 <= low <= high <= 1
            else "Set threshold= within that range."
        )
        warnings.warn(
            f"The logits never change sign about {threshold}: they lie from {low:.3g} to {high:.3g}. {cause}",
            stacklevel=2,
        )
    packed = np.concatenate(tables)
    return Screened(**asdict(score(packed, n_bits)), n_bits=n_bits, packed=packed)
