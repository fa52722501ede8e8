# U(+-sqrt(6 / (reps + 1 + 2 qubits))).
name: xavier
function: xavier
