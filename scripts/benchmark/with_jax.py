"""The JAX peers: jitted and vmapped trials, and jitted training steps with Optax."""

import os
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
import torch
from cases import Work, check_input, learner_of
from jax_circuits import Array, PennyLane, TensorCircuit
from jax_models import Transformer, Weights, criticise, xor_score

from qbet_cli.kernels.stream import Stream
from qbet_cli.models.building import probe_for
from qbet_cli.models.weights import initialise
from qbet_cli.quantum.backends.native import Native
from qbet_cli.study.points import Point

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # The contenders share one GPU.
jax.config.update("jax_default_matmul_precision", "highest")  # On a GPU its default is not float32, but TF32.
if jax.default_backend() == "cpu":
    jax.config.update("jax_threefry_partitionable", False)  # Five times faster than the default form, and than rbg.
    TRIALS = {"encoder": 32, "decoder": 32, "sam_gan": 128}  # at once; the fastest of 8 to 512 on two cores
else:
    TRIALS = {"encoder": 2048, "decoder": 2048, "sam_gan": 16384}  # like qbet's; not tuned


@cache
def _library(contender: str) -> Any:
    return TensorCircuit() if contender == "tensorcircuit" else PennyLane()


def _weights(module: torch.nn.Module, members: Any = slice(None)) -> Weights:
    named = module.named_parameters()
    return {name: jnp.array(each.detach().cpu().numpy()[members]) for name, each in named}


def screening(point: Point, contender: str, device: torch.device) -> Work:
    """A trial draws its weights: uniform numbers only, from JAX's fastest generator here."""
    probe, count = probe_for(point.model.untrained(), point.probe, Native()), TRIALS[point.model.architecture]
    initialise(probe, Stream(0))
    shared, logits = _weights(probe), jax.jit(jax.vmap(Transformer(point.model, _library(contender)).probe))
    drawn = [name for name in shared if "norm" not in name]

    fixed = {name: jnp.repeat(each, count, 0) for name, each in shared.items()}

    @jax.jit  # On its own, or XLA fuses the generator into the products and repeats it.
    def draw(key: Array) -> Weights:
        keys = zip(drawn, jax.random.split(key, len(drawn)), strict=True)
        return {name: jax.random.uniform(own, fixed[name].shape, minval=-0.125, maxval=0.125) for name, own in keys}

    key = jax.random.key(0)
    return Work(lambda: np.asarray(logits(fixed | draw(key))) > 0, count, lambda: np.asarray(logits(fixed))[:1])


def _descend(optimizer: Any, loss: Callable[..., Array], state: Any, *batch: Any) -> Any:
    weights, moments = state
    updates, moments = optimizer.update(jax.grad(loss)(weights, *batch), moments, weights)
    return optax.apply_updates(weights, updates), moments


def _adversarial(net: Transformer, options: Any, optimizer: Any, state: Any, atoms: Array, bonds: Array) -> Any:
    """Five critic steps and a generator step. The fakes of the critic's steps come from one call."""
    generator, critic, key = state
    key, *keys = jax.random.split(key, 4)
    apart = 1 - np.eye(9, dtype=np.float32)[..., None]
    real = jax.nn.one_hot(atoms, 6), jax.nn.one_hot(bonds, 5) * apart

    def fakes(w: Weights, key: Array, count: int) -> tuple[Array, Array]:
        own = jax.random.split(key, 3)
        a, b = net.generate(w, jax.random.uniform(own[0], (count, 5, 6), minval=-1))
        noise = jax.random.gumbel(own[2], b.shape)
        b += jnp.where(np.tri(9, dtype=bool)[..., None], noise, noise.swapaxes(1, 2))
        a += jax.random.gumbel(own[1], a.shape)
        return jax.nn.softmax(a / options.temperature), jax.nn.softmax(b / options.temperature) * apart

    def critic_loss(w: Weights, real: Any, fake: Any, t: Array) -> Array:
        between = [a + share * (b - a) for a, b, share in zip(real, fake, (t, t[..., None]), strict=True)]
        slopes = jax.grad(lambda graphs: criticise(w, *graphs).sum())(between)
        steepness = jnp.sqrt(sum((each**2).reshape(len(t), -1).sum(1) for each in slopes) + 1e-12)
        return (criticise(w, *fake) - criticise(w, *real) + options.penalty * (steepness - 1) ** 2).mean()

    def generator_loss(w: Weights, critic: Weights) -> Array:
        fake = fakes(w, keys[1], atoms.shape[1])
        a, b = (
            jnp.hstack([x.reshape(len(x), -1), y.reshape(len(y), -1) * 0.5**0.5])
            for x, y in (fake, [each[-1] for each in real])
        )
        far, near = (jnp.sqrt(jnp.maximum((a**2).sum(1)[:, None] + (c**2).sum(1) - 2 * a @ c.T, 1e-4)) for c in (b, a))
        return (
            options.spread * (2 * far.mean() - near.sum() / (len(a) * (len(a) - 1))) - criticise(critic, *fake).mean()
        )

    fake = [
        each.reshape(*atoms.shape[:2], *each.shape[1:]) for each in fakes(generator[0], keys[0], atoms[..., 0].size)
    ]
    batches = real, fake, jax.random.uniform(keys[2], (*atoms.shape[:2], 1, 1))
    critic, _ = jax.lax.scan(lambda own, batch: (_descend(optimizer, critic_loss, own, *batch), None), critic, batches)
    return _descend(optimizer, generator_loss, generator, critic[0]), critic, key


def training(point: Point, contender: str, device: torch.device) -> Work:
    """The peer is handed one batch, so shuffling and flipping are not in its time."""
    learner, library, recipe = learner_of(point, torch.device("cpu")), _library(contender), point.recipe
    kind, x, weights = learner.runs[0].kind, check_input(learner).numpy(), _weights(learner.network, 0)
    batch = [jnp.array(each[: recipe.batch_size].numpy()) for each in learner.data.values()][:2]
    optimizer = optax.adamw(recipe.lr, *recipe.betas, weight_decay=recipe.weight_decay)
    net, entropy = (
        Transformer(point.model, library) if kind != "xor" else None,
        optax.softmax_cross_entropy_with_integer_labels,
    )
    state: Any = weights, optimizer.init(weights)
    if kind == "images":
        forward, step = (
            net.classify,
            partial(_descend, optimizer, lambda w, x, y: entropy(net.classify(w, x), y).mean()),
        )
    elif kind == "smiles":
        forward, batch = net.decode, [batch[0].astype(int)]
        step = partial(_descend, optimizer, lambda w, rows: entropy(net.decode(w, rows[:, :-1]), rows[:, 1:]).mean())
    elif kind == "graphs":
        critic, turns = _weights(learner.critic, 0), point.options.critic_steps
        batch = [jnp.stack([each] * turns) for each in batch]
        state = state, (critic, optimizer.init(critic)), jax.random.key(0)
        step = partial(_adversarial, net, point.options, optimizer)

        def forward(w: Weights, x: Array) -> Array:
            return criticise(critic, *map(jax.nn.softmax, net.generate(w, x)))
    else:
        forward, optimizer = partial(xor_score, point.model, library), optax.sgd(recipe.lr)
        state = (members := _weights(learner.network)), optimizer.init(members)

        def loss(w: Weights, x: Array, y: Array) -> Array:
            chances = (1 + jax.vmap(forward, (0, None))(w, x) * (2 * y - 1)) / 2
            return -jnp.log(jnp.maximum(chances, 1e-9)).mean(1).sum()

        step = partial(_descend, optimizer, loss)
    compiled = jax.jit(step)

    def run() -> None:
        nonlocal state
        state = jax.block_until_ready(compiled(state, *batch))

    return Work(run, 1, lambda: np.asarray(jax.jit(forward)(weights, x)))
