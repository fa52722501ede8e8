# The probability of each basis state. The width must be 2^qubits.
name: probs
