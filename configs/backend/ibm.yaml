# A real IBM device, through Qiskit's saved account. A paid instance is used only if you name it.
name: ibm
device: null  # null: the instance's least busy one
optimization_level: 3
