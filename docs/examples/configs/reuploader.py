"""A whole model of your own: data re-uploading, with a PennyLane TorchLayer."""

import math

import pennylane as qml
from torch import Tensor, nn


def reuploader(input_shape: tuple[int, ...], outputs: int, layers: int = 2, qubits: int = 2) -> nn.Module:
    wires = range(qubits)

    @qml.qnode(qml.device("default.qubit", wires=qubits), interface="torch")
    def circuit(inputs: Tensor, weights: Tensor) -> list:
        for layer in range(layers):
            qml.AngleEmbedding(inputs, wires)
            qml.StronglyEntanglingLayers(weights[layer : layer + 1], wires)
        return [qml.expval(qml.PauliZ(wire)) for wire in wires]

    return nn.Sequential(
        nn.Flatten(),
        nn.Linear(math.prod(input_shape), qubits),
        qml.qnn.TorchLayer(circuit, {"weights": (layers, qubits, 3)}),
        nn.Linear(qubits, outputs),
    )
