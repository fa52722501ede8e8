"""A front and a circuit, which give a sample's measurements."""

from torch import Tensor
from torch.nn import functional

from qbet_cli.config.model import Ablation
from qbet_cli.models.inits import Init
from qbet_cli.models.layers import WithCircuits
from qbet_cli.models.variational.fronts import front_for
from qbet_cli.models.variational.settings import Layout
from qbet_cli.quantum.ansatze import ansatz_gates
from qbet_cli.quantum.backends.base import Runner
from qbet_cli.quantum.circuit import Circuit, Gate, without_entanglers
from qbet_cli.quantum.encodings import encoding_gates
from qbet_cli.quantum.measurements import pauli_strings
from qbet_cli.quantum.uploads import reuploading_gates


def circuit_of(layout: Layout, features: int, ablate: Ablation | None = None) -> Circuit:
    """W(θ) S(x), or with re-uploading W_L S(x) … W_1 S(x). `paulis` measures Z, X and Y on each wire."""
    width, qubits = layout.upload_width(features) + layout.adds_constant, layout.qubits
    if layout.is_amplitude:  # A probe may have more inputs than the data has.
        qubits = max(qubits, (width - 1).bit_length())
    encoding: tuple[Gate, ...] = ()
    if layout.reupload:
        ansatz = reuploading_gates(layout.encoding, layout.ansatz, width, qubits, layout.reps, layout.own_uploads > 1)
    else:
        encoding, ansatz = (
            encoding_gates(layout.encoding, width, qubits),
            ansatz_gates(layout.ansatz, qubits, layout.reps),
        )
    if ablate == "unentangled":
        encoding, ansatz = without_entanglers(encoding), without_entanglers(ansatz)
    paulis = pauli_strings(layout.measurement, qubits, 3 * qubits)
    measured = () if paulis else tuple(range(qubits))
    return Circuit(qubits, width * layout.own_uploads, layout.is_amplitude, encoding, ansatz, paulis, measured)


def init_of(layout: Layout) -> Init:
    return Init(layout.init, max(1, layout.reps))


class Variational(WithCircuits):
    """measurements = circuit(front(x)), for x of shape (members, batch, features)"""

    def __init__(self, layout: Layout, features: int, runner: Runner, ablate: Ablation | None) -> None:
        super().__init__(runner)
        circuit = circuit_of(layout, features, ablate)
        self.outputs, self.adds_constant = circuit.outputs, layout.adds_constant
        self.front = front_for(layout, features)
        self.angles = self.declare_angles("angles", circuit, init_of(layout), "query")
        self.angles.requires_grad_(ablate != "frozen")

    def forward(self, x: Tensor) -> Tensor:
        inputs = functional.pad(self.front(x), (0, 1), value=1.0) if self.adds_constant else self.front(x)
        (measurements,) = self.runner.run_rows((self.circuits["angles"],), inputs, [self.angles])
        return measurements
