"""The same networks in JAX, on QBET's weights, with QBET's savings: distinct tokens, and only the row read."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax_circuits import Array, encode, measure

from qbet_cli.config.model import Model
from qbet_cli.config.specs import InputSize
from qbet_cli.models.building import circuit_uses
from qbet_cli.models.probes import bit_strings
from qbet_cli.models.transformer.block import GAIN_SPEED
from qbet_cli.models.transformer.circuits import attention_circuits
from qbet_cli.models.transformer.trunk import sinusoids

Weights = dict[str, Array]
ROLES = ("query", "key", "value")


def linear(w: Weights, name: str, x: Array) -> Array:
    out = x @ w[f"{name}.weight"].T
    return out + w[f"{name}.bias"] if f"{name}.bias" in w else out


def _norm(w: Weights, name: str, x: Array) -> Array:
    centred = x - x.mean(-1, keepdims=True)
    return centred * jax.lax.rsqrt((centred**2).mean(-1, keepdims=True) + 1e-5) * w[f"{name}.gain"] + w[f"{name}.bias"]


class Transformer:
    def __init__(self, model: Model, library: Any) -> None:
        self.model, self.library = model, library
        self.circuits = attention_circuits(model) if model.has_circuit else None

    def place(self, w: Weights, x: Array) -> Array:
        x = x + (w["trunk.positions"] if "trunk.positions" in w else sinusoids(*x.shape[1:]).numpy())
        if "trunk.class_token" in w:
            x = jnp.concatenate([jnp.broadcast_to(w["trunk.class_token"], x[:, :1].shape), x], 1)
        return x

    def _project(self, w: Weights, block: str, x: Array, rows: slice, unitaries: Array | None) -> list[Array]:
        if self.circuits is None:
            return [linear(w, f"{block}.attention.{role}", x[:, rows] if role == "query" else x) for role in ROLES]
        (score, value), states = self.circuits, encode(self.library, self.circuits[0], x)
        pairs = zip((score, score, value), (states[:, rows], states, states), unitaries, strict=True)
        return [measure(*each) for each in pairs]

    def _unitaries(self, w: Weights) -> Any:
        """All of the model's, from one trace of the ansatz."""
        if self.circuits is None:
            return [None] * self.model.depth
        circuit = self.circuits[0]
        angles = jnp.stack([w[f"trunk.blocks.{i}.attention.{role}"] for i in range(self.model.depth) for role in ROLES])
        built = jax.vmap(lambda own: self.library.unitary(circuit.ansatz, circuit.qubits, own))(angles)
        return built.reshape(self.model.depth, 3, *built.shape[1:])

    def trunk(self, w: Weights, x: Array, read: slice, causal: bool = False, bits: Any = None) -> Array:
        """With `bits`, x holds only the all-zero and the all-one string."""
        for i, unitaries in enumerate(self._unitaries(w)):
            block, rows = f"trunk.blocks.{i}", read if i == self.model.depth - 1 else slice(None)
            if i == 0 and bits is not None:
                table = (x, *self._project(w, block, x, slice(None), unitaries))
                x, q, k, v = (jnp.where(bits[..., None], each[1], each[0]) for each in table)
                q = q[:, rows]
            else:
                q, k, v = self._project(w, block, x, rows, unitaries)
            scores = q @ k.mT / q.shape[-1] ** 0.5 if self.model.scores == "dot" else -((q - k.mT) ** 2)
            scores = jnp.where(np.tri(len(x[0]), dtype=bool), scores, -jnp.inf) if causal else scores
            gain = jnp.exp(GAIN_SPEED * w[f"{block}.log_gain"]) if f"{block}.log_gain" in w else 1
            h = _norm(w, f"{block}.norm1", x[:, rows] + gain * (jax.nn.softmax(scores) @ v))
            flat = h.reshape(-1, h.shape[-1])
            up = linear(w, f"{block}.up", flat)
            fed = linear(w, f"{block}.down", up * (0.5 + 0.5 * jax.lax.erf(up * 0.5**0.5)))
            x = _norm(w, f"{block}.norm2", flat + fed).reshape(h.shape)
        return x

    def probe(self, w: Weights) -> Array:
        architecture, bits = self.model.architecture, bit_strings(5).numpy().astype(bool)
        alphabet = np.eye(2, dtype=np.float32) if architecture == "decoder" else np.float32([[0], [1]])
        table = self.place(w, linear(w, "embed", np.repeat(alphabet[:, None], 5, 1)))
        read = {"encoder": slice(0, 1), "decoder": slice(-1, None), "sam_gan": slice(None)}[architecture]
        x = self.trunk(w, table, read, bits=np.pad(bits, ((0, 0), (table.shape[1] - 5, 0))))
        return linear(w, "head", x.reshape(32, -1))[:, 0]

    def classify(self, w: Weights, images: Array) -> Array:
        patches = images.reshape(-1, 3, 4, 8, 4, 8).transpose(0, 2, 4, 1, 3, 5).reshape(-1, 16, 192)
        x = self.place(w, linear(w, "embed", (patches.astype(jnp.float32) - 128) / 64))
        return linear(w, "head", self.trunk(w, x, slice(0, 1))[:, 0])

    def decode(self, w: Weights, tokens: Array) -> Array:
        return linear(w, "head", self.trunk(w, self.place(w, w["embed.weight"].T[tokens]), slice(None), True))

    def generate(self, w: Weights, noise: Array) -> tuple[Array, Array]:
        x = self.trunk(w, self.place(w, noise), slice(None)).reshape(len(noise), -1)
        for i in range(3):
            x = jnp.tanh(linear(w, f"mlp.{i}", x))
        bonds = linear(w, "bonds", x).reshape(-1, 9, 9, 5)
        return linear(w, "atoms", x).reshape(-1, 9, 6), (bonds + bonds.swapaxes(1, 2)) / 2


def criticise(w: Weights, atoms: Array, bonds: Array) -> Array:
    links = bonds.at[..., 0].set(np.eye(9, dtype=np.float32))
    h = jnp.tanh(linear(w, "first", jnp.einsum("bijr,bjf->birf", links, atoms).reshape(len(atoms), 9, -1)))
    messages = linear(w, "later.0", jnp.concatenate([h, atoms], -1)).reshape(len(atoms), 45, -1)
    h = jnp.concatenate([jnp.tanh(links.reshape(-1, 9, 45) @ messages), atoms], -1)
    x = jnp.tanh((jax.nn.sigmoid(linear(w, "gate", h)) * jnp.tanh(linear(w, "content", h))).sum(1))
    return linear(w, "score", jnp.tanh(linear(w, "dense.1", jnp.tanh(linear(w, "dense.0", x)))))[:, 0]


def xor_score(model: Model, library: Any, w: Weights, points: Array) -> Array:
    if model.architecture == "logistic":
        return jnp.tanh((points @ w["weight"] + w["bias"])[:, 0] / 2)
    if model.architecture == "mlp":
        return jnp.tanh((w["w2"] @ jax.nn.sigmoid(w["w1"] @ points.T + w["b1"]) + w["b2"])[0] / 2)
    circuit = circuit_uses(model, InputSize())[0].circuit
    return -measure(circuit, encode(library, circuit, points), library.unitary(circuit.ansatz, 2, w["angles"]))[:, 0]
