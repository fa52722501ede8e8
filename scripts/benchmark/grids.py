"""A classifier's grid of 3 rates x 4 depths x 5 folds, with compiling, beside PennyLane and an expert's JAX."""

import math
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial, reduce
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import torch
from peers import in_own_process

from qbet_cli import Listener, Study
from qbet_cli.config.specs import InputSize
from qbet_cli.kernels.stream import Stream
from qbet_cli.models.building import circuit_uses, network_for
from qbet_cli.models.problems import Features
from qbet_cli.models.weights import initialise
from qbet_cli.quantum.backends.native import Native
from qbet_cli.quantum.circuit import Circuit, Gate, cnot_permutation, signs
from qbet_cli.study.request import Request

RATES, DEPTHS, FOLDS = [0.01, 0.05, 0.2], [1, 2, 3, 4], 5
ROWS, BATCH, EPOCHS = 300, 32, 25  # A fifth of the rows is for testing.
STEPS = EPOCHS * math.ceil(0.8 * ROWS / BATCH)
_TIMED_STEPS = 10  # A peer runs these, and the rest of its steps are extrapolated.
_PAULIS = {"RX": [[0, 1], [1, 0]], "RY": [[0, -1j], [1j, 0]], "RZ": [[1, 0], [0, -1]]}

Weights = dict[str, Any]


class Grid(NamedTuple):
    preset: str
    qubits: int

    @property
    def data(self) -> tuple[np.ndarray, np.ndarray]:
        """`reuploading` puts three features on a wire."""
        features = np.random.default_rng(0).normal(
            size=(ROWS, self.qubits * (3 if self.preset == "reuploading" else 1))
        )
        return features.astype(np.float32), (features[:, 0] * features[:, 1] > 0).astype(int)


def with_qbet(grid: Grid) -> float:
    """The whole command: it also fits each model a sixth time, on all rows, measures it and stores it."""
    began = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        study = Study(folder, listener=Listener(), task="table", data=grid.data, architecture=grid.preset)
        runs = study.train(qubits=grid.qubits, reps=DEPTHS, lr=RATES, epochs=EPOCHS, seeds=1, multirun=True)
    assert list(runs.status) == ["done"] * len(RATES) * len(DEPTHS)
    return time.perf_counter() - began


def _ours(grid: Grid, depth: int) -> tuple[Circuit, Weights, np.ndarray]:
    """Our circuit, one draw of the weights, and their logits for the first batch."""
    line = f"task=table architecture={grid.preset} qubits={grid.qubits} reps={depth}"
    model, x = Request.parse(line.split(), False).points()[0].model, grid.data[0][:BATCH]
    network = network_for(model, Features(x.shape[1], 2), Native())
    initialise(network, Stream(0))
    weights = {name: each.detach().numpy()[0] for name, each in network.named_parameters()}
    (use,) = circuit_uses(model, InputSize(shape=x.shape[1:]))
    return use.circuit, weights, network(torch.from_numpy(x)[None]).detach().numpy()[0]


def _angle(gate: Gate, inputs: Any, angles: Any) -> Any:
    return gate.value.factor * (inputs[..., gate.value.place] if gate.reads_input else angles[gate.value.place])


def _pennylane(circuit: Circuit) -> Callable[[Any, Any], Any]:
    import jax.numpy as jnp
    import pennylane as qml

    @qml.qnode(qml.device("default.qubit", wires=circuit.qubits), interface="jax")
    def node(inputs: Any, angles: Any) -> Any:
        for gate in circuit.encoding + circuit.ansatz:
            turn = [] if gate.name == "CNOT" else [_angle(gate, inputs, angles)]
            getattr(qml, gate.name)(*turn, wires=gate.wires)
        return [qml.expval(qml.Z(wire)) for wire in range(circuit.qubits)]

    return lambda inputs, angles: jnp.stack(node(inputs, angles), -1)


def _expert(circuit: Circuit) -> Callable[[Any, Any], Any]:
    """Rotations between CNOTs are one matrix for every few wires, and a run of CNOTs is one permutation."""
    import jax.numpy as jnp

    qubits, gates = circuit.qubits, circuit.encoding + circuit.effective_ansatz
    readout = np.stack([signs(2**qubits, 1 << (qubits - 1 - wire)) for wire in range(qubits)], 1).astype(np.float32)
    blocks = np.array_split(range(qubits), math.ceil(qubits / 4))

    def kron(a: Any, b: Any) -> Any:
        product = a[..., :, None, :, None] * b[..., None, :, None, :]
        return product.reshape(*product.shape[:-4], 2 * a.shape[-1], -1)

    def run(inputs: Any, angles: Any) -> Any:
        state = jnp.zeros((len(inputs), 2**qubits), jnp.complex64).at[:, 0].set(1)
        for entangling, group in groupby(gates, lambda gate: gate.name == "CNOT"):
            if entangling:
                state = state[:, reduce(lambda a, b: a[b], (cnot_permutation(qubits, *gate.wires) for gate in group))]
                continue
            wires = [jnp.eye(2, dtype=jnp.complex64)] * qubits
            for gate in group:
                half = _angle(gate, inputs, angles)[..., None, None] / 2
                turn = jnp.cos(half) * np.eye(2) - 1j * jnp.sin(half) * np.array(_PAULIS[gate.name])
                wires[gate.wires[0]] = (turn[..., None] * wires[gate.wires[0]][..., None, :, :]).sum(-2)
            for block in blocks:  # Each acts on the leading wires and moves them last.
                matrix = reduce(kron, [wires[wire] for wire in block])
                leading = state.reshape(len(state), matrix.shape[-1], -1).swapaxes(1, 2)
                state = (leading @ matrix.swapaxes(-1, -2)).reshape(state.shape)
        return (state.real**2 + state.imag**2) @ readout

    return run


def _logits(simulate: Callable[[Any, Any], Any], weights: Weights, x: Any) -> Any:
    front = weights["body.front.weight"]
    if "body.front.bias" in weights:
        inputs = x @ front.T + weights["body.front.bias"]
    else:
        inputs = (x[:, None] * front).reshape(len(x), -1)
    return simulate(inputs, weights["body.angles"]) @ weights["head.weight"].T + weights["head.bias"]


def _peer_at_depth(grid: Grid, depth: int, expert: bool) -> float:
    """PennyLane compiles one step and reuses it for every rate and fold. Neither peer validates or stores."""
    import jax
    import optax

    circuit, weights, expected = _ours(grid, depth)
    logits, adam = partial(_logits, _expert(circuit) if expert else _pennylane(circuit)), optax.scale_by_adam()
    batch = tuple(each[:BATCH] for each in grid.data)

    def loss(own: Weights, x: Any, y: Any) -> Any:
        found = logits(own, x)
        return optax.softmax_cross_entropy_with_integer_labels(found, y).mean(), found

    def step(state: Any, batch: Any, rate: Any) -> Any:
        gradients, found = jax.grad(loss, has_aux=True)(state[0], *batch)
        updates, moments = adam.update(gradients, state[1])
        return (jax.tree.map(lambda weight, update: weight - rate * update, state[0], updates), moments), found

    def scanned(state: Any, batches: Any, rate: Any) -> Any:
        state, found = jax.lax.scan(partial(step, rate=rate), state, batches)
        return state, found[0]

    def repeated(tree: Any, count: int) -> Any:
        return jax.tree.map(lambda each: np.stack([each] * count), tree)

    members, state = len(RATES) * FOLDS, (weights, adam.init(weights))
    if expert:
        arguments = *repeated((state, repeated(batch, _TIMED_STEPS)), members), np.repeat(RATES, FOLDS)
        run, calls = jax.vmap(scanned), STEPS / _TIMED_STEPS
    else:
        arguments, run, calls = (state, batch, RATES[0]), step, STEPS * members
    began = time.perf_counter()
    compiled = jax.jit(run).lower(*arguments).compile()
    compiling = time.perf_counter() - began
    found = np.asarray(compiled(*arguments)[1])
    np.testing.assert_allclose(found[0] if expert else found, expected, atol=2e-4)
    began, repeats = time.perf_counter(), 1 if expert else _TIMED_STEPS
    for _ in range(repeats):
        jax.block_until_ready(compiled(*arguments))
    return compiling + (time.perf_counter() - began) / repeats * calls


def with_a_peer(grid: Grid, expert: bool) -> float:
    return sum(_peer_at_depth(grid, depth, expert) for depth in DEPTHS)


def grids() -> Iterator[str]:
    yield "| Grid | Qubits | qbet | Expert's JAX | Ratio | PennyLane with `jax.jit` | Ratio |"
    yield "|---" * 7 + "|"
    for grid in (Grid(preset, qubits) for preset in ("dressed", "reuploading") for qubits in (4, 10)):
        ours, cells = in_own_process(with_qbet, grid), []
        for expert in (True, False):
            seconds = in_own_process(with_a_peer, grid, expert)
            cells += [f"{seconds:,.0f}", f"{seconds / ours:.1f}"]
        yield f"| `{grid.preset}` | {grid.qubits} | {ours:.1f} | {' | '.join(cells)} |"
