"""What the tests of ansätze, encodings and imported circuits share."""

import numpy as np
import pennylane as qml
import torch
from qiskit.quantum_info import Statevector

from qbet_cli.config.specs import Part
from qbet_cli.quantum.backends.native import Native
from qbet_cli.quantum.circuit import Circuit
from qbet_cli.quantum.products import with_products


def built_in(function, **options):
    return Part(name=function, function=function, options=options)


def circuit_of(qubits, inputs, encoding, ansatz):
    """It gives all probabilities. Without an encoding, it starts from the input's amplitudes."""
    return Circuit(qubits, inputs, encoding is None, encoding or (), ansatz, (), tuple(range(qubits)))


def drawn_for(circuit, rows=2, members=1):
    random = torch.Generator().manual_seed(1)
    shapes = (members, rows, circuit.inputs), (members, circuit.angles)
    return [torch.randn(shape, generator=random, dtype=torch.float64) for shape in shapes]


def kernel(circuit, x, angles):
    circuits, x = with_products((circuit,), x.float())
    return Native().run_rows(circuits, x, [angles.float()])[0].double()


def plain(circuit, x, angles):
    return Native().run_rows((circuit,), x, [angles])[0]


def with_gradients(run, x, angles):
    own = [each.clone().requires_grad_() for each in (x, angles)]
    out = run(*own)
    loss = (out * torch.arange(1, 1 + out.numel()).cos().view(out.shape)).sum() + 0 * sum(each.sum() for each in own)
    return [out, *torch.autograd.grad(loss, own)]


def assert_native_gives(expected, circuit, x, angles):
    """Outputs and both gradients, from the compiled kernel and from the plain form."""
    for run in (kernel, plain):
        found = with_gradients(lambda *own, run=run: run(circuit, *own), x, angles)
        torch.testing.assert_close(found, expected, atol=3e-5, rtol=1e-5)


def assert_equals_pennylane(circuit, written):
    """`written(row, angles)` queues the gates. With amplitudes, the row is already the state."""

    @qml.qnode(qml.device("default.qubit", wires=circuit.qubits), interface="torch")
    def node(row, angles):
        if circuit.amplitude:
            qml.StatePrep(row / row.norm(), wires=range(circuit.qubits), validate_norm=False)
        written(row, angles)
        return qml.probs()

    x, angles = drawn_for(circuit, rows=1)
    expected = with_gradients(lambda x, angles: node(x[0, 0], angles[0])[None, None], x, angles)
    assert_native_gives(expected, circuit, x, angles)


def assert_equals_qiskit(circuit, theirs):
    """For a circuit that starts from amplitudes. The angles' gradient is a central difference."""
    x, angles = drawn_for(circuit, rows=1)
    start = Statevector((x / x.norm()).numpy().ravel()).reverse_qargs()

    def chances(values):
        return start.evolve(theirs.assign_parameters(values)).reverse_qargs().probabilities()

    values, weights = angles[0].numpy(), np.cos(np.arange(1, 1 + circuit.outputs))
    slopes = [(chances(values + step) - chances(values - step)) @ weights / 2e-5 for step in 1e-5 * np.eye(len(values))]
    out, _, to_angles = with_gradients(lambda *own: kernel(circuit, *own), x, angles)
    np.testing.assert_allclose(out.detach()[0, 0], chances(values), atol=3e-6)
    np.testing.assert_allclose(to_angles[0], slopes, atol=3e-5)
