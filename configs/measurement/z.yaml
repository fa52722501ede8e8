# Z on each wire. The width must equal the number of qubits.
name: z
