# reps layers of RY and a chain of CNOTs, then RY once more: Qiskit's real_amplitudes.
name: real_amplitudes
function: real_amplitudes
