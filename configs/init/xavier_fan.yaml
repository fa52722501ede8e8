# Query and key: U(+-sqrt(6 / (qubits + numbers measured))). Value: as xavier.
name: xavier_fan
function: xavier_fan
