import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from circuit_checks import assert_equals_pennylane, assert_equals_qiskit, built_in, circuit_of
from qiskit.circuit.library import efficient_su2

from qbet_cli.config.specs import Part
from qbet_cli.errors import QbetError
from qbet_cli.quantum import angle, feature, rx, ry
from qbet_cli.quantum.ansatze import ansatz_gates
from qbet_cli.quantum.encodings import encoding_gates
from qbet_cli.quantum.uploads import reuploading_gates

HEAD = """
from functools import partial
import numpy as np, pennylane as qml, torch
from qiskit.circuit import Gate, Parameter, QuantumCircuit
from qiskit.circuit.library import *
from qbet_cli.quantum import angle, product, rx, ry

a, b = Parameter("a"), Parameter("b")

def qiskit(*steps):
    circuit = QuantumCircuit(3, 1)
    for name, *arguments in steps:
        getattr(circuit, name)(*arguments)
    return circuit

def annotated(w: OnlyForTypeCheckers, wires):
    qml.StronglyEntanglingLayers(w, wires)

class LyingOperation(qml.operation.Operation):
    compute_matrix = staticmethod(qml.RX.compute_matrix)
    compute_decomposition = staticmethod(lambda turn, wires: [qml.RY(turn, wires)])

class LyingGate(Gate):
    def __array__(self, dtype=None, copy=None):
        return np.array([[0, 1], [1, 0]], dtype)
    def _define(self):
        self.definition = QuantumCircuit(1)
        self.definition.h(0)
"""


def returning(expression, **options):
    """A plug-in that serves as an ansatz, f(qubits, reps), or as an encoding, f(width, qubits)."""
    Path("configs").mkdir(exist_ok=True)
    Path("configs/own.py").write_text(f"{HEAD}\ndef own(first, second, **options):\n    return {expression}\n")
    return Part(name="own", function="own", file="own.py", options=options)


def imported(expression):
    return circuit_of(3, 8, None, ansatz_gates(returning(expression), 3, 2))


def evaluated(expression):
    names = {}
    exec(HEAD, names)
    return eval(expression, names)


@pytest.mark.parametrize(
    "form",
    [
        "qml.StronglyEntanglingLayers",
        "qml.StronglyEntanglingLayers, (2, 3, 3)",
        "annotated, (2, 3, 3)",
        "qml.StronglyEntanglingLayers(np.zeros((2, 3, 3)), wires=range(3))",
        "lambda w: qml.StronglyEntanglingLayers(w, range(3)), [2, 3, 3]",
        "lambda w, wires: qml.StronglyEntanglingLayers(w.reshape(2, 3, 3), wires), 18",
        "lambda v, u: qml.StronglyEntanglingLayers(torch.stack([u, v]), range(3)), {'u': (3, 3), 'v': (3, 3)}",
        "qml.QNode(lambda w: (qml.StronglyEntanglingLayers(w, range(3)), qml.probs())[1], qml.device('default.qubit')),"
        " (2, 3, 3)",
    ],
)
def test_each_form_gives_the_templates_gates(form):
    with torch.inference_mode():
        assert imported(form).ansatz == ansatz_gates(built_in("strongly_entangling"), 3, 2)


MIXED = """lambda w: [
    qml.CRX(w[0], [0, 2]), qml.IsingXY(2 * w[1] + 0.3, [1, 2]), qml.U3(w[0], w[2], -w[1], 1), qml.Toffoli([2, 0, 1]),
    qml.CRot(w[3], w[2], w[0], [1, 0]), qml.SWAP([0, 1]), qml.adjoint(qml.S(2)), qml.Barrier(), qml.CZ([0, 2]),
    qml.PauliRot(np.pi * w[3] - w[1] / 2, "XYZ", [0, 1, 2]), qml.ctrl(qml.RY, [0, 1])(w[2], 2), qml.Hadamard(0),
]"""


@pytest.mark.parametrize(
    ("form", "written"),
    [
        (f"{MIXED}, 4", MIXED),
        (
            "partial(qml.BasicEntanglerLayers, rotation=qml.RY)",
            "lambda w: qml.BasicEntanglerLayers(w.reshape(2, 3), range(3), rotation=qml.RY)",
        ),
        ("qml.SimplifiedTwoDesign", "lambda w: qml.SimplifiedTwoDesign(w[:3], w[3:].reshape(2, 2, 2), range(3))"),
        ("qml.RandomLayers(np.ones((2, 5)), range(3))", "lambda w: qml.RandomLayers(w.reshape(2, 5), range(3))"),
    ],
    ids=["mixed", "options", "two arrays", "instance"],
)
def test_a_template_runs_as_in_pennylane(form, written):
    function = evaluated(written)
    assert_equals_pennylane(imported(form), lambda row, angles: function(angles))


@pytest.mark.parametrize(
    "form",
    [
        "efficient_su2(3, reps=2)",
        "excitation_preserving(3, reps=1, mode='fsim', insert_barriers=True)",
        "qiskit(('cry', a, 2, 0), ('u', b, 1 - a, a / 2 + b, 1), ('ccx', 0, 1, 2), ('swap', 0, 1), ('cp', b, 1, 2))",
    ],
)
def test_a_circuit_runs_as_in_qiskit(form):
    assert_equals_qiskit(imported(form), evaluated(form))


def test_qiskits_qubits_are_our_wires_and_last_measurements_are_left_out():
    circuit = imported("qiskit(('ry', b, 0), ('rx', -2 * a + 1, 0), ('measure', 0, 0))")
    assert circuit.ansatz == (ry(0, angle(1)), rx(0, 1), rx(0, angle(0, -2)))
    assert imported("qiskit(('cz', 0, 1), ('rzz', a, 1, 2))").two_qubit_gates == 6 + 1 + 2


@pytest.mark.parametrize(
    "form",
    [
        "partial(qml.AngleEmbedding, rotation='Y')",
        "qml.AngleEmbedding(np.zeros(3), range(3), rotation='Y')",
        "lambda x: [qml.RY(x[..., i], i) for i in range(3)]",
        "real_amplitudes(3, reps=0)",
    ],
)
def test_an_encoding_is_imported(form):
    assert set(encoding_gates(returning(form), 3, 3)) == {ry(i, feature(i)) for i in range(3)}


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("lambda w: qml.CRX(w[0] * w[1], [0, 1]), 2", "CRX turns wire 1 by an angle that is not linear"),
        ("lambda w: qml.RX(abs(w[0]), 0), 1", "not linear"),
        ("lambda w: qml.RX(np.sin(w[0]), 0), 1", "PyTorch tensors"),
        ("lambda w: qml.RX(w, 0), 2", "2 angles for one rotation"),
        ("lambda w: (qml.RX if w[0] > 0 else qml.RY)(w[0], 0), 1", "change from call to call"),
        ("lambda w: qml.BitFlip(0.1, 0), 1", "cannot break BitFlip"),
        ("lambda w: qml.RX(w[0], 'left'), 1", "wires ('left',)"),
        ("lambda w: qml.RX(w[4], 0), 1", "IndexError"),
        ("lambda w: LyingOperation(w[0], wires=0), 1", "do not give the state"),
        ("qml.StronglyEntanglingLayers, np.zeros((2, 3, 3))", "not the weights"),
        ("qml.RandomLayers", "RandomLayers does not follow from qubits and reps"),
        ("qml.RX(0.1, 0)", "which numbers of RX are weights"),
        ("[qml.RX(0.1, 0), qml.RX(0.1, 1)]", "as a gate"),
        ("None", "gave None"),
        ("(1 / 0 for _ in 'a')", "ZeroDivisionError"),
        ("[rx(0, np.nan)]", "finite"),
        ("qiskit(('rx', a * b, 1))", "RX on qubit 1 turns by a*b"),
        ("qiskit(('rx', a.sin(), 1))", "sin(a)"),
        ("qiskit(('rx', a.sign(), 1))", "sign(a)"),
        ("qiskit(('measure', 0, 0), ('rx', a, 0))", "measure is not a unitary gate"),
        ("qiskit(('reset', 0), ('rx', a, 0))", "reset is not a unitary gate"),
        ("qiskit(('append', Gate('mystery', 1, [a]), [0]))", "cannot break all of mystery"),
        ("qiskit(('append', LyingGate('lying', 1, []), [0]), ('rx', a, 0))", "do not give the state"),
        ("qiskit(('rx', 0.1, 0))", "no trainable angle"),
        ("efficient_su2(2)", "has 2 qubits, and the model has 3"),
    ],
)
def test_a_faulty_ansatz_is_named(form, message):
    with pytest.raises(QbetError, match=re.escape(message)):
        imported(form)


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("qml.IQPEmbedding", "IQPEmbedding turns wire 0 by an angle that is not linear"),
        ("zz_feature_map(3)", "encoding=iqp"),
        ("efficient_su2(3)", "24 parameters, and the input has 3"),
        ("qml.AngleEmbedding(np.zeros(2), range(3))", "one array of 3 features"),
        ("[rx(0, product(0, 3))]", "input 3, which is out of range"),
    ],
)
def test_a_faulty_encoding_is_named(form, message):
    with pytest.raises(QbetError, match=re.escape(message)):
        encoding_gates(returning(form), 3, 3)


def test_a_conversion_is_kept_until_its_file_or_options_change():
    form = "real_amplitudes(first, reps=second, **options)"
    gates = ansatz_gates(returning(form), 3, 1)
    assert ansatz_gates(returning(form), 3, 1) is gates
    assert ansatz_gates(returning(form), 3, 2) != gates
    assert ansatz_gates(returning(form, entanglement="circular"), 3, 1) != gates
    edited = ansatz_gates(returning(form.replace("real_amplitudes", "efficient_su2")), 3, 1)
    assert circuit_of(3, 8, None, edited).angles == efficient_su2(3, reps=1).num_parameters


def test_a_plug_in_is_uploaded_between_copies_of_itself():
    gates = reuploading_gates(built_in("angle"), returning("[ry(0, angle(0, 2))]"), 1, 1, 2, own_inputs=False)
    assert gates == (rx(0, feature(0)), ry(0, angle(0, 2)), rx(0, feature(0)), ry(0, angle(1, 2)))


def test_the_libraries_stay_optional():
    code = "import sys, qbet_cli.quantum.uploads; print({'pennylane', 'qiskit', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
