"""The field's scores of a circuit, with angles drawn by the configuration's own init."""

from dataclasses import replace

import numpy as np
import torch
from scipy.special import rel_entr

from qbet_cli.config.specs import Model
from qbet_cli.kernels.stream import Stream
from qbet_cli.models.inits import Role, angle_prior
from qbet_cli.quantum.backends.native import Native
from qbet_cli.quantum.circuit import Circuit
from qbet_cli.quantum.parts import attention_circuits, pauli_strings, vqc_circuit
from qbet_cli.quantum.plain import evolve

DRAWS, BINS = 5000, 75
_AMPLITUDES = 2**22  # held at once


def expressibility(fidelities: np.ndarray, qubits: int) -> float:
    """KL divergence of the fidelities' histogram from Haar-random states' (Sim et al., 2019)."""
    edges, power = np.linspace(0, 1, BINS + 1), 2**qubits - 1
    found = np.histogram(fidelities.clip(0, 1), edges)[0] / len(fidelities)
    # A bin's Haar probability is (1 - low)^power - (1 - high)^power, which underflows outside logarithms.
    log_haar = power * np.log1p(-edges[:-1]) + np.log1p(-(((1 - edges[1:]) / (1 - edges[:-1])) ** power))
    return float((rel_entr(found, 1) - found * log_haar).sum())


def meyer_wallach(states: torch.Tensor) -> torch.Tensor:
    """2 (1 - the mean purity of single qubits), for each row."""
    qubits = states.shape[1].bit_length() - 1
    halves = (states.unflatten(1, (2**wire, 2, -1)).transpose(1, 2).flatten(2) for wire in range(qubits))
    return 2 * (1 - torch.stack([(half @ half.mH).abs().square().sum((1, 2)) for half in halves]).mean(0))


def _angles(model: Model, circuit: Circuit, role: Role, stream: Stream, name: str) -> torch.Tensor:
    return torch.from_numpy(angle_prior(model, circuit, role).draw(stream, name, (circuit.angles,)))


def circuit_scores(model: Model, seed: int) -> dict[str, float]:
    """KL and entanglement of the value ansatz on |0…0⟩, and the variance of d⟨Z_0⟩/dθ in the query circuit."""
    query, value = attention_circuits(model) if model.encoding else (vqc_circuit(model),) * 2
    cost = replace(query, paulis=pauli_strings("z0", query.qubits, 1))
    fidelities, entanglements, gradients = [], [], list[torch.Tensor]()
    chunk = max(1, _AMPLITUDES >> value.qubits)
    for start in range(0, DRAWS, chunk):
        stream = Stream(seed, np.arange(start, min(start + chunk, DRAWS)))
        zero = torch.zeros(len(stream), 1, 2**value.qubits, dtype=torch.complex64)
        zero[..., 0] = 1
        a, b = (
            evolve(zero, value.ansatz, _angles(model, value, "value", stream, name)[:, None])[:, 0] for name in "ab"
        )
        fidelities.append((a.conj() * b).sum(1).abs().square())
        entanglements.append(meyer_wallach(a))
        angles = _angles(model, query, "query", stream, "query").requires_grad_()
        token = torch.from_numpy(stream.normal("token", (1, query.inputs)))
        gradients += torch.autograd.grad(Native().run_rows((cost,), token, [angles])[0].sum(), angles)
    return {
        "expressibility": expressibility(torch.cat(fidelities).numpy(), value.qubits),
        "entanglement": max(0.0, torch.cat(entanglements).mean().item()),
        "gradient_variance": torch.cat(gradients)[:, cost.effective_angles].var(0).mean().nan_to_num().item(),
    }
