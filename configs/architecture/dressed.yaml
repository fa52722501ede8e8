# @package _global_
# A dressed circuit (Mari et al., 2020): a linear map before the circuit, and one after it.
defaults:
  - override /ansatz: strongly_entangling
  - override /init: normal

architecture: {name: classifier}
front: dense
reupload: false
probe: {values: [-1, 1]}
grids:
  - {qubits: [2, 4, 6], reps: [1, 2, 5]}
