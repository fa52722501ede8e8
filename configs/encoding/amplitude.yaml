# x / |x|, zero-padded, on ceil(log2(width)) qubits.
name: amplitude
function: amplitude
