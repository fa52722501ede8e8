"""Encodings at any width, products of features, and re-uploading."""

from dataclasses import replace

import numpy as np
import pennylane as qml
import pytest
import torch
from circuit_checks import (
    assert_equals_pennylane,
    assert_native_gives,
    built_in,
    circuit_of,
    drawn_for,
    plain,
    with_gradients,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import qasm3
from qiskit.quantum_info import Statevector

from qbet_cli.errors import QbetError
from qbet_cli.kernels.simd import LANES
from qbet_cli.kernels.tiles import fold, unfold
from qbet_cli.quantum import angle, cnot, cz, feature, h, product, rx, ry, rz
from qbet_cli.quantum.ansatze import ANSATZE, ansatz_gates
from qbet_cli.quantum.backends.aer import Aer
from qbet_cli.quantum.backends.native import Native
from qbet_cli.quantum.backends.pennylane import PennyLane
from qbet_cli.quantum.circuit import Circuit
from qbet_cli.quantum.encodings import encoding_gates
from qbet_cli.quantum.program import program_of
from qbet_cli.quantum.qasm import to_qasm
from qbet_cli.quantum.uploads import reuploading_gates

ANGLE, IQP = built_in("angle"), built_in("iqp")


def test_angle_encoding_at_any_width():
    assert encoding_gates(ANGLE, 2, 2) == (rx(0, feature(0)), rx(1, feature(1)))
    assert encoding_gates(ANGLE, 2, 3) == (rx(0, feature(0)), rx(1, feature(1)), rx(2, feature(0)))
    rounds = [rx, rx, ry, ry, rz, rz, rx]
    assert encoding_gates(ANGLE, 7, 2) == tuple(turn(i % 2, feature(i)) for i, turn in enumerate(rounds))


@pytest.mark.parametrize(
    ("width", "layers"),
    [(1, [[0]]), (3, [[0, 1, 2]]), (2, [[0, 1, 0]]), (5, [[0, 1, 2], [3, 4, -1]])],
)
def test_iqp_is_pennylanes(width, layers):
    qubits = len(layers[0])

    def written(row, angles):
        padded = torch.cat([row, row.new_zeros(1)])
        for places in layers:
            qml.IQPEmbedding(padded[places], range(qubits))
        qml.AngleEmbedding(angles, range(qubits), "Y")

    ansatz = ansatz_gates(built_in("real_amplitudes"), qubits, 0)
    assert_equals_pennylane(circuit_of(qubits, width, encoding_gates(IQP, width, qubits), ansatz), written)


def test_circuits_that_share_products_run_on_tiled_tokens():
    first = circuit_of(3, 3, encoding_gates(IQP, 3, 3), ansatz_gates(built_in("yz"), 3, 1))
    second = replace(first, ansatz=(*first.ansatz, rx(0, product(2, 2, 0.5))), paulis=("ZIX",))
    x, angles = drawn_for(first, rows=6)
    outputs = Native().run((first, second), fold(x.float().view(1, 3, 2, 3), LANES), [angles.float()] * 2)
    for circuit, out in zip((first, second), outputs, strict=True):
        torch.testing.assert_close(unfold(out, 3).flatten(1, 2), plain(circuit, x, angles).float())
    assert first.two_qubit_gates == 6 + 3
    with pytest.raises(AssertionError, match="with_products"):
        program_of((first,))


@pytest.mark.parametrize("name", ANSATZE)
def test_without_the_later_uploads_it_is_the_ansatz(name):
    gates = reuploading_gates(ANGLE, built_in(name), 2, 3, 3, own_inputs=True)
    assert gates[:3] == encoding_gates(ANGLE, 2, 3)
    assert [gate.value.place for gate in gates if gate.reads_input] == [0, 1, 0, 2, 3, 2, 4, 5, 4]
    assert circuit_of(3, 6, (), gates).bare_ansatz == ansatz_gates(built_in(name), 3, 3)


def reuploading(own_inputs):
    gates = reuploading_gates(IQP, built_in("strongly_entangling"), 3, 3, 2, own_inputs)
    return circuit_of(3, 6 if own_inputs else 3, (), gates)


@pytest.mark.parametrize("own_inputs", [False, True])
def test_reuploading_is_as_described(own_inputs):
    def written(row, angles):
        for layer, weights in enumerate(angles.reshape(2, 1, 3, 3)):
            qml.IQPEmbedding(row[3 * layer : 3 * layer + 3] if own_inputs else row, range(3))
            qml.StronglyEntanglingLayers(weights, range(3), ranges=[layer + 1])

    assert_equals_pennylane(reuploading(own_inputs), written)


def test_what_cannot_be_uploaded_again_is_refused():
    with pytest.raises(QbetError, match="cannot be uploaded again"):
        reuploading_gates(built_in("amplitude"), built_in("yz"), 4, 2, 2, False)
    with pytest.raises(QbetError, match="reps=0"):
        reuploading_gates(ANGLE, built_in("yz"), 4, 2, 0, False)
    with pytest.raises(QbetError, match="amplitudes"):
        circuit_of(1, 2, None, (rx(0, feature(0)),))


def test_reuploading_on_aer_and_in_qasm():
    circuit = reuploading(own_inputs=True)
    circuit = replace(circuit, ansatz=(*circuit.ansatz, ry(1, product(0, 0, -0.5)), rx(0, angle(1, -0.5))))
    x, angles = drawn_for(circuit)
    loaded = qasm3.loads(to_qasm(circuit, angles[0].tolist()))
    state = Statevector(loaded.assign_parameters(x[0, 0].numpy())).reverse_qargs()
    np.testing.assert_allclose(state.probabilities(), plain(circuit, x, angles)[0, 0], atol=1e-9)

    circuit = replace(circuit, paulis=("ZIZ", "XII", "IYI"))
    torch.testing.assert_close(Aer(None).run_rows((circuit,), x, [angles])[0], plain(circuit, x, angles))
    with pytest.raises(QbetError, match="no gradient for their inputs"):
        Aer(None).run_rows((circuit,), x.requires_grad_(), [angles])[0].sum().backward()


wires, factors = st.integers(0, 2), st.sampled_from([1.0, -0.5, 1.7])
values = st.builds(feature, wires, factors) | st.builds(product, wires, wires, factors)
values |= st.builds(angle, wires, factors) | st.floats(-9, 9)
turns = st.builds(lambda make, wire, value: make(wire, value), st.sampled_from([rx, ry, rz]), wires, values)
pairs = st.builds(lambda make, order: make(*order[:2]), st.sampled_from([cnot, cz]), st.permutations(range(3)))


@settings(max_examples=30)
@given(
    st.lists(turns | wires.map(h) | pairs, min_size=4, max_size=14),
    st.lists(st.text("IXYZ", min_size=3, max_size=3).filter("III".__ne__), max_size=3),
    st.sampled_from([2, 9]),  # fewer and more rows than amplitudes
)
def test_any_mix_of_inputs_and_angles_matches_pennylane(gates, paulis, rows):
    ansatz = (ry(0, feature(0)), rx(1, angle(2)), *gates)
    circuit = Circuit(3, 3, False, (), ansatz, tuple(paulis), () if paulis else (0, 2))
    x, angles = drawn_for(circuit, rows, members=2)
    expected = with_gradients(lambda x, angles: PennyLane().run_rows((circuit,), x, [angles])[0], x, angles)
    assert_native_gives(expected, circuit, x, angles)
