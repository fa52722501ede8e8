"""Data re-uploading (Pérez-Salinas et al., 2020): the input is encoded again before each trainable layer."""

from qbet_cli.config.specs import Part
from qbet_cli.errors import QbetError
from qbet_cli.quantum.ansatze import ansatz_layers
from qbet_cli.quantum.circuit import Gate, Product, feature, product
from qbet_cli.quantum.encodings import encoding_gates, is_amplitude


def reuploading_gates(
    encoding: Part, ansatz: Part, width: int, qubits: int, reps: int, own_inputs: bool
) -> tuple[Gate, ...]:
    """S(x), W_1, S(x), W_2, …, S(x), W_reps, and then the ansatz's closing gates.

    They are the `ansatz` of a circuit whose `encoding` is empty. That circuit has `width` inputs, or
    with `own_inputs` it has reps * width, and upload k reads those from k * width on.
    """
    if is_amplitude(encoding):
        raise QbetError(
            f"encoding={encoding.name} is a circuit's first state, so it cannot be uploaded again. "
            "Choose another encoding, or do without re-uploading."
        )
    if reps < 1:
        raise QbetError(f"Re-uploading encodes the input before each layer, and reps={reps} has none. Raise reps.")
    upload = encoding_gates(encoding, width, qubits)
    layers = ansatz_layers(ansatz, qubits, reps)
    gates: list[Gate] = []
    for number, layer in enumerate(layers.repeated):
        shift = number * width if own_inputs else 0
        gates += [_with_later_inputs(gate, shift) for gate in upload]
        gates += layer
    return (*gates, *layers.closing)


def _with_later_inputs(gate: Gate, shift: int) -> Gate:
    value = gate.value
    if isinstance(value, Product):
        return gate._replace(value=product(value.place + shift, value.other + shift, value.factor))
    if value.source == "input":
        return gate._replace(value=feature(value.place + shift, value.factor))
    return gate
