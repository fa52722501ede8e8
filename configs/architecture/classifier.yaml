# @package _global_
# The variational classifier: a front, a circuit and a linear head.
defaults:
  - override /ansatz: strongly_entangling
  - override /init: normal

architecture: {name: classifier}
front: dense
reupload: false
probe: {values: [-1, 1]}

# -m sweeps each grid that the data is narrow enough for. qubits=null suits the data, and is at most 8.
grids:
  - {front: dense, qubits: [2, 4, 6], reps: [1, 3], measurement: [z, paulis]}
  - {front: dense, reupload: true, qubits: [2, 4, 6], reps: [2, 4], measurement: [z, paulis]}
  - {front: pca, reupload: [false, true], qubits: 4, reps: [2, 4]}
  - {up_to_features: 32, front: [fixed, scaled], reupload: true, qubits: [2, 4], reps: [2, 5]}
  - {up_to_features: 16, front: [fixed, scaled], encoding: iqp, qubits: 4, reps: 2}
  - {up_to_features: 255, front: fixed, encoding: amplitude, reps: [2, 5], measurement: [z0, probs]}
