# A real IBM device, through Qiskit's saved account.
name: ibm
device: null  # null: the least busy one
optimization_level: 3
