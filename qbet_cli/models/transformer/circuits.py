"""The circuits of quantum attention."""

from qbet_cli.config.specs import InputSize
from qbet_cli.models.building import CircuitUse
from qbet_cli.models.inits import Init
from qbet_cli.models.transformer.settings import Transformer
from qbet_cli.quantum.ansatze import ansatz_gates
from qbet_cli.quantum.circuit import Circuit, without_entanglers
from qbet_cli.quantum.encodings import encoding_gates, is_amplitude
from qbet_cli.quantum.measurements import pauli_strings


def attention_circuits(model: Transformer) -> tuple[Circuit, Circuit]:
    """The circuit of the query and the key, and that of the value."""
    parts, width = model.circuits, model.width
    qubits = parts.qubits
    encoding = encoding_gates(parts.encoding, width, qubits)
    ansatz = ansatz_gates(parts.ansatz, qubits, parts.reps)
    if model.ablate == "unentangled":
        encoding, ansatz = without_entanglers(encoding), without_entanglers(ansatz)
    amplitude = is_amplitude(parts.encoding)

    def measuring(measurement: str) -> Circuit:
        paulis = pauli_strings(measurement, qubits, width)
        return Circuit(qubits, width, amplitude, encoding, ansatz, paulis, () if paulis else tuple(range(qubits)))

    return measuring(parts.query_key), measuring(parts.measurement)


def init_of(model: Transformer) -> Init:
    return Init(model.circuits.init, model.circuits.reps + 1)


def circuit_uses(model: Transformer, size: InputSize) -> list[CircuitUse]:
    """Every token of every block has a key, a value and a query. A class token's last block has only its query."""
    tokens = size.tokens + 1 if model.has_class_token else size.tokens
    keys = model.depth * tokens
    queries = keys - size.tokens if model.has_class_token else keys
    score, value = attention_circuits(model)
    return [CircuitUse(score, init_of(model), queries + keys), CircuitUse(value, init_of(model), keys)]
