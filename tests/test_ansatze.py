import math
from dataclasses import replace

import pennylane as qml
import pytest
import torch
from circuit_checks import (
    assert_equals_pennylane,
    assert_equals_qiskit,
    built_in,
    circuit_of,
    drawn_for,
    kernel,
    plain,
    with_gradients,
)
from qiskit.circuit.library import real_amplitudes

from qbet_cli.errors import QbetError
from qbet_cli.quantum import angle, cnot, h, rx, ry
from qbet_cli.quantum.ansatze import ANSATZE, ansatz_gates
from qbet_cli.quantum.backends.aer import Aer
from qbet_cli.quantum.backends.native import NativeShots
from qbet_cli.quantum.encodings import encoding_gates

SIZES = [(1, 2), (2, 1), (4, 4)]


def on_amplitudes(name, qubits, reps):
    return circuit_of(qubits, 2**qubits, None, ansatz_gates(built_in(name), qubits, reps))


@pytest.mark.parametrize(("qubits", "reps"), SIZES)
def test_strongly_entangling_is_pennylanes(qubits, reps):
    def written(row, angles):
        qml.StronglyEntanglingLayers(angles.reshape(reps, qubits, 3), range(qubits))

    assert_equals_pennylane(on_amplitudes("strongly_entangling", qubits, reps), written)


@pytest.mark.parametrize(("qubits", "reps"), [*SIZES, (3, 0)])
def test_real_amplitudes_is_qiskits(qubits, reps):
    assert_equals_qiskit(on_amplitudes("real_amplitudes", qubits, reps), real_amplitudes(qubits, reps=reps))


@pytest.mark.parametrize(("qubits", "reps"), [*SIZES, (3, 0)])
def test_hardware_efficient_is_as_described(qubits, reps):
    def written(row, angles):
        for layer, weights in enumerate(angles.reshape(reps + 1, qubits, 2)):
            for wire in range(qubits - 1 if layer else 0):
                qml.CZ([wire, wire + 1])
            qml.AngleEmbedding(weights[:, 0], range(qubits), "Y")
            qml.AngleEmbedding(weights[:, 1], range(qubits), "Z")

    assert_equals_pennylane(on_amplitudes("hardware_efficient", qubits, reps), written)


# For each stage: the pairs of a convolution, and the (dropped, kept) pairs of the pooling.
STAGES = {
    2: [([(0, 1)], [(1, 0)])],
    5: [
        ([(0, 1), (2, 3), (1, 2), (3, 4)], [(1, 0), (3, 2)]),
        ([(0, 2), (2, 4)], [(2, 0)]),
        ([(0, 4)], [(4, 0)]),
    ],
}


@pytest.mark.parametrize(("qubits", "reps"), [(2, 1), (5, 0), (5, 2)])
def test_qcnn_is_as_described(qubits, reps):
    def written(row, angles):
        for weights, (convolved, pooled) in zip(angles[:-2].reshape(-1, 4 * reps + 2), STAGES[qubits], strict=True):
            for shared in weights[:-2].reshape(reps, 2, 2):
                for pair in convolved:
                    qml.AngleEmbedding(shared[:, 0], pair, "Y")
                    qml.AngleEmbedding(shared[:, 1], pair, "Z")
                    qml.CNOT(pair[::-1])
            for pair in pooled:
                qml.CRY(weights[-2], pair)
                qml.CRZ(weights[-1], pair)
        qml.RZ(angles[-2], 0)
        qml.RY(angles[-1], 0)

    assert_equals_pennylane(on_amplitudes("qcnn", qubits, reps), written)


def test_the_size_of_qcnn():
    assert on_amplitudes("qcnn", 1, 3).angles == 8
    for qubits in range(2, 10):
        assert on_amplitudes("qcnn", qubits, 3).angles == 14 * math.ceil(math.log2(qubits)) + 2
    assert circuit_of(4, 1, (), ansatz_gates(built_in("qcnn"), 4, 1)).two_qubit_gates == (3 + 1) + 4 * (2 + 1)


@pytest.mark.parametrize("name", ANSATZE)
def test_without_two_qubit_gates_the_state_is_a_product(name):
    gates = encoding_gates(built_in("iqp"), 2, 2) + ansatz_gates(built_in(name), 2, 2)
    whole = circuit_of(2, 2, (), gates)
    ablated = replace(whole, ansatz=tuple(gate for gate in gates if len(gate.wires) == 1))
    assert (ablated.angles, ablated.two_qubit_gates) == (whole.angles, 0)
    correlations = [plain(each, *drawn_for(each)).view(-1, 2, 2).det().abs().max() for each in (ablated, whole)]
    assert correlations[0] < 1e-12 < 1e-4 < correlations[1]


def test_an_ansatz_without_angles_is_refused():
    with pytest.raises(QbetError, match=r"no trainable angle at reps=0.*Use reps=1"):
        ansatz_gates(built_in("strongly_entangling"), 3, 0)


def test_a_circuit_without_angles_runs():
    circuit = circuit_of(1, 1, encoding_gates(built_in("angle"), 1, 1), ())
    x, angles = drawn_for(circuit, members=2)
    for run in (kernel, plain):
        out, to_x, _ = with_gradients(lambda *own, run=run: run(circuit, *own), x, angles)
        torch.testing.assert_close(out[..., :1], (x / 2).cos().square(), atol=1e-6, rtol=0)
        assert to_x.all()
    measured = NativeShots(10).run_rows((circuit,), x, [angles.requires_grad_()])[0]
    assert torch.autograd.grad(measured.sum(), angles)[0].shape == (2, 0)


@pytest.mark.parametrize(
    "ansatz",
    [
        ansatz_gates(built_in("qcnn"), 3, 1),
        (h(0), ry(0, angle(1, -2.5)), cnot(0, 1), rx(1, angle(0))),
        (ry(0, angle(2)), cnot(0, 1), rx(1, angle(2)), rx(0, angle(0))),
    ],
    ids=["qcnn", "scaled", "shared"],
)
def test_parameter_shift_is_exact_for_shared_and_scaled_angles(ansatz):
    circuit = replace(circuit_of(3, 3, encoding_gates(built_in("angle"), 3, 3), ansatz), paulis=("ZZI", "XII"))
    x, angles = drawn_for(circuit, rows=1, members=2)
    angles.requires_grad_()
    outputs = Aer(None).run_rows((circuit,), x, [angles])[0], kernel(circuit, x, angles)
    shifted, adjoint = (torch.autograd.grad(out.exp().sum(), angles)[0] for out in outputs)
    torch.testing.assert_close(shifted, adjoint, atol=1e-5, rtol=0)
    assert adjoint.abs().max() > 0.1
