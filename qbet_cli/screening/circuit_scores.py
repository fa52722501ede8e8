"""The field's scores of a circuit, with angles drawn by the configuration's own init."""

from dataclasses import replace

import numpy as np
import torch
from scipy.special import rel_entr

from qbet_cli.config.model import Model
from qbet_cli.config.specs import InputSize
from qbet_cli.kernels.stream import Stream
from qbet_cli.models.building import CircuitUse, circuit_uses
from qbet_cli.models.inits import Role
from qbet_cli.quantum.backends.native import Native
from qbet_cli.quantum.evolution import evolve
from qbet_cli.quantum.measurements import pauli_strings
from qbet_cli.store.records import CircuitScores

DRAWS, BINS = 5000, 75
SPLIT_FROM_QUBITS, SPLIT_INTO = 8, 16
_AMPLITUDES = 2**22  # held at once


def _edges(qubits: int) -> np.ndarray:
    """The published 75 equal bins. From 8 qubits the first would hold nearly every Haar fidelity, so it is split."""
    edges, power = np.linspace(0, 1, BINS + 1), 2**qubits - 1
    if qubits < SPLIT_FROM_QUBITS:
        return edges
    # Into parts that are equally likely under Haar's distribution, whose CDF is 1 - (1 - F)^power.
    shares = np.arange(SPLIT_INTO) / SPLIT_INTO * (1 - (1 - edges[1]) ** power)
    return np.concatenate([1 - (1 - shares) ** (1 / power), edges[1:]])


def expressibility(fidelities: np.ndarray, qubits: int) -> float:
    """KL divergence of the fidelities' histogram from Haar-random states' (Sim et al., 2019)."""
    edges, power = _edges(qubits), 2**qubits - 1
    found = np.histogram(fidelities.clip(0, 1), edges)[0] / len(fidelities)
    # A bin's Haar probability is (1 - low)^power - (1 - high)^power, which underflows outside logarithms.
    log_haar = power * np.log1p(-edges[:-1]) + np.log1p(-(((1 - edges[1:]) / (1 - edges[:-1])) ** power))
    return float((rel_entr(found, 1) - found * log_haar).sum())


def meyer_wallach(states: torch.Tensor) -> torch.Tensor:
    """2 (1 - the mean purity of single qubits), for each row."""
    qubits = states.shape[1].bit_length() - 1
    halves = (states.unflatten(1, (2**wire, 2, -1)).transpose(1, 2).flatten(2) for wire in range(qubits))
    return 2 * (1 - torch.stack([(half @ half.mH).abs().square().sum((1, 2)) for half in halves]).mean(0))


def _angles(use: CircuitUse, role: Role, stream: Stream, name: str) -> torch.Tensor:
    return torch.from_numpy(use.init.prior(use.circuit, role).draw(stream, name, (use.circuit.angles,)))


def _states(use: CircuitUse, stream: Stream, name: str) -> torch.Tensor:
    """The ansatz on |0…0⟩, for each draw."""
    zero = torch.zeros(len(stream), 1, 2**use.circuit.qubits, dtype=torch.complex64)
    zero[..., 0] = 1
    return evolve(zero, use.circuit.bare_ansatz, _angles(use, "value", stream, name)[:, None])[:, 0]


def circuit_scores(model: Model, size: InputSize, seed: int) -> CircuitScores:
    """KL and entanglement of the last circuit's ansatz, and the variance of d⟨Z_0⟩/dθ in the first circuit."""
    uses = circuit_uses(model, size)
    query, value = uses[0], uses[-1]
    qubits = value.circuit.qubits
    cost = replace(query.circuit, paulis=pauli_strings("z0", qubits, 1), measured=())
    fidelities, entanglements, gradients = [], [], list[torch.Tensor]()
    chunk = max(1, _AMPLITUDES >> qubits)
    for start in range(0, DRAWS, chunk):
        stream = Stream(seed, np.arange(start, min(start + chunk, DRAWS)))
        a, b = _states(value, stream, "a"), _states(value, stream, "b")
        fidelities.append((a.conj() * b).sum(1).abs().square())
        entanglements.append(meyer_wallach(a))
        angles = _angles(query, "query", stream, "query").requires_grad_()
        token = torch.from_numpy(stream.normal("token", (1, cost.inputs)))
        gradients += torch.autograd.grad(Native().run_rows((cost,), token, [angles])[0].sum(), angles)
    return CircuitScores(
        expressibility=expressibility(torch.cat(fidelities).numpy(), qubits),
        entanglement=max(0.0, torch.cat(entanglements).mean().item()),
        gradient_variance=torch.cat(gradients)[:, cost.effective_angles].var(0).mean().nan_to_num().item(),
    )
