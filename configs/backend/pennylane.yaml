# PennyLane's default.qubit: the slow, independent reference.
name: pennylane
