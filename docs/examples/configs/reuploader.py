"""A whole model of your own: data re-uploading, with a PennyLane TorchLayer."""

import math

import pennylane as qml
from torch import nn


def reuploader(input_shape, outputs, layers=2, qubits=2):
    wires = range(qubits)

    @qml.qnode(qml.device("default.qubit", wires=qubits), interface="torch")
    def circuit(inputs, weights):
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
