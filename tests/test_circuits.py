from dataclasses import replace
from itertools import combinations

import numpy as np
import pennylane as qml
import pytest
import torch
from helpers import ENCODER_VARIANTS, GAN_VARIANTS, point
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit.quantum_info import Pauli, Statevector

from qbet_cli.config.specs import Backend, InputSize
from qbet_cli.kernels.stream import Stream
from qbet_cli.models.building import circuit_uses
from qbet_cli.models.transformer.circuits import attention_circuits
from qbet_cli.quantum import angle, cnot, cz, feature, h, rx, ry, rz
from qbet_cli.quantum.backends import runner_for
from qbet_cli.quantum.backends.qiskit_circuits import to_qiskit
from qbet_cli.quantum.circuit import Circuit
from qbet_cli.quantum.measurements import pauli_strings
from qbet_cli.quantum.preparation import preparation_angles

HYBRIDS = [f"qsam={name} measurement={each}" for name in ENCODER_VARIANTS[1:] for each in ("probs", "paulis")]
HYBRIDS += [f"task=qm9_graph qsam={name}" for name in GAN_VARIANTS]
HYBRIDS += ["qsam=v4 encoding=feature_map_chain ansatz=yz_product width=8", "qsam=v3 measurement=paulis width=11"]


def run(backend, circuit, x, angles, **options):
    return runner_for(Backend(name=backend, **options)).run_rows((circuit,), x, [angles])[0]


def inputs_for(circuit, rows=3, members=2):
    random = torch.Generator().manual_seed(1)
    return (
        torch.randn(shape, generator=random) for shape in ((members, rows, circuit.inputs), (members, circuit.angles))
    )


def with_gradients(backend, circuit, x, angles):
    own = [each.clone().requires_grad_() for each in (x, angles)]
    out = run(backend, circuit, *own)
    loss = (out * torch.arange(1, 1 + out.numel()).cos().view(out.shape)).sum() + 0 * sum(each.sum() for each in own)
    return [each.double() for each in (out, *torch.autograd.grad(loss, own))]


def assert_matches_pennylane(circuit, x, angles):
    expected = with_gradients("pennylane", circuit, x.double(), angles.double())
    for dtype in (torch.float32, torch.float64):  # the kernel, and the plain form
        torch.testing.assert_close(
            with_gradients("native", circuit, x.to(dtype), angles.to(dtype)), expected, atol=3e-5, rtol=1e-5
        )


@pytest.mark.parametrize("overrides", HYBRIDS)
def test_outputs_and_gradients_match_pennylane(overrides):
    for circuit in set(attention_circuits(point(overrides).model)):
        x, angles = inputs_for(circuit, members=1)
        x[0, 0], x[0, 1] = 0, x[0, 1] / x[0, 1].norm()
        assert_matches_pennylane(circuit, x, angles)


def test_the_unitary_is_built_right_for_many_rows():
    circuit = attention_circuits(point("qsam=v3 width=8").model)[0]
    assert_matches_pennylane(circuit, *inputs_for(circuit, rows=37))


wires, pairs = st.integers(0, 2), st.permutations(range(3)).map(lambda order: order[:2])


def gates(values):
    turns = st.builds(
        lambda make, wire, value: make(wire, value), st.sampled_from([rx, ry, rz]), wires, values | st.floats(-9, 9)
    )
    return st.lists(
        turns | wires.map(h) | st.builds(lambda make, pair: make(*pair), st.sampled_from([cnot, cz]), pairs), max_size=9
    )


@settings(max_examples=30)
@given(
    gates(wires.map(lambda i: feature(i, 1.7))),
    gates(wires.map(angle)),
    st.lists(st.text("IXYZ", min_size=3, max_size=3).filter("III".__ne__), max_size=3),
)
def test_any_circuit_matches_pennylane(encoding, ansatz, paulis):
    circuit = Circuit(
        3, 3, False, (ry(0, feature(0)), *encoding), (rx(1, angle(2)), *ansatz), tuple(paulis), () if paulis else (0, 2)
    )
    assert_matches_pennylane(circuit, *inputs_for(circuit, members=1))


def test_the_circuits_are_the_ones_described():
    """Written out in PennyLane, without this project's description of a circuit."""
    circuit = attention_circuits(point("qsam=canonical measurement=probs width=8 reps=1").model)[1]
    x, angles = inputs_for(circuit, 1, 1)

    @qml.qnode(qml.device("default.qubit", wires=3))
    def expected(layers, weights):
        for layer in layers:
            qml.AngleEmbedding(layer[0], range(3), "X")
            qml.AngleEmbedding(layer[1], range(3), "Y")
            for pair in [(0, 1), (0, 2), (1, 2)]:
                qml.CNOT(pair)
        for layer, ring in zip(weights, ([(0, 1), (1, 2), (2, 0)], []), strict=True):
            qml.AngleEmbedding(layer[:, 0], range(3), "Y")
            qml.AngleEmbedding(layer[:, 1], range(3), "Z")
            for pair in ring:
                qml.CNOT(pair)
        return qml.probs()

    layers = np.pad(x.numpy().ravel(), (0, 4)).reshape(2, 2, 3)
    np.testing.assert_allclose(
        run("native", circuit, x, angles)[0, 0], expected(layers, angles.numpy().reshape(2, 3, 2)), atol=1e-6
    )


def test_a_zero_vector_is_the_first_basis_state_with_zero_gradient():
    circuit = replace(attention_circuits(point("width=4").model)[1], ansatz=(rz(0, angle(0)),))
    for dtype in (torch.float32, torch.float64):
        out, to_x, _ = with_gradients(
            "native", circuit, torch.zeros(1, 1, 4, dtype=dtype), torch.ones(1, 1, dtype=dtype)
        )
        assert out.ravel().tolist() == pytest.approx([1, 0, 0, 0])
        assert not to_x.any()


def test_measurements():
    assert pauli_strings("paulis", 2, 8) == ("ZI", "XI", "YI", "IZ", "IX", "IY", "ZZ", "XX")
    strings = pauli_strings("anticommuting", 4, 16)
    assert len(strings) == 9
    assert all(Pauli(a).anticommutes(Pauli(b)) for a, b in combinations(strings, 2))
    z0, probs = attention_circuits(point("qsam=v1").model)
    assert [each.angles - len(each.effective_angles) for each in (z0, probs)] == [15, 6]
    assert len(attention_circuits(point("qsam=v3").model)[0].settings) == 3


@pytest.mark.parametrize("encoding", ["amplitude width=8", "angle width=3", "feature_map width=8"])
@pytest.mark.parametrize("measurement", ["z0", "z", "anticommuting", "paulis", "probs"])
def test_three_backends_agree(encoding, measurement):
    circuit = attention_circuits(point(f"measurement=paulis reps=1 encoding={encoding}").model)[1]
    paulis = pauli_strings(measurement, 3, 8)
    circuit = replace(circuit, paulis=paulis, measured=() if paulis else (0, 1, 2))
    x, angles = inputs_for(circuit)
    for backend in ("pennylane", "aer"):
        torch.testing.assert_close(
            run(backend, circuit, x, angles), run("native", circuit, x, angles), atol=2e-6, rtol=0
        )


@given(st.lists(st.floats(-5, 5).map(lambda value: round(value, 3)), min_size=2, max_size=16))
def test_the_template_prepares_the_state(values):
    qubits, x = (len(values) - 1).bit_length(), np.array(values)
    built = to_qiskit(Circuit(qubits, len(x), True, (), ()))
    state = Statevector(built.assign_parameters(preparation_angles(x, qubits))).reverse_qargs().data
    expected = np.pad(x / np.linalg.norm(x) if x.any() else np.eye(len(x))[0], (0, 2**qubits - len(x)))
    np.testing.assert_allclose(state, expected, atol=1e-9)
    assert built.count_ops().get("cx", 0) == 2**qubits - 2


@pytest.mark.parametrize("backend", ["native", "pennylane", "aer"])
def test_shot_noise_has_the_right_mean_and_covariance(backend):
    circuit = replace(attention_circuits(point("width=4 reps=1").model)[0], paulis=("ZI", "IZ", "ZZ", "XI"))
    x, angles = inputs_for(circuit, 1, 1)
    exact = run("native", circuit, x, angles)[0, 0].numpy()
    found = run(backend, circuit, x.expand(1, 1500, -1), angles, shots=50)[0].numpy()
    np.testing.assert_allclose(found.mean(0), exact, atol=0.015)
    np.testing.assert_allclose(found.var(0), (1 - exact**2) / 50, rtol=0.13)
    # ZI and IZ come from the same shots.
    assert np.cov(found.T)[0, 1] * 50 == pytest.approx(exact[2] - exact[0] * exact[1], abs=0.08)


def test_a_members_shots_do_not_depend_on_the_others():
    circuit, runner = circuit_uses(point("task=xor").model, InputSize())[0].circuit, runner_for(Backend(shots=20))
    x, angles = inputs_for(circuit, 30)
    runner.reseed(Stream([4, 5]))
    both = runner.run_rows((circuit,), x, [angles])[0]
    runner.reseed(Stream([5]))
    assert torch.equal(runner.run_rows((circuit,), x[1:], [angles[1:]])[0], both[1:])


def test_parameter_shift_gives_the_exact_gradient():
    circuit = circuit_uses(point("task=xor").model, InputSize())[0].circuit
    x, angles = inputs_for(circuit)
    angles.requires_grad_()
    found = [torch.autograd.grad(run(name, circuit, x, angles).square().sum(), angles)[0] for name in ("aer", "native")]
    torch.testing.assert_close(*found, atol=1e-5, rtol=0)
