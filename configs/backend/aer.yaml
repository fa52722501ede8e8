# Qiskit Aer, without noise.
name: aer
