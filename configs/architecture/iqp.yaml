# @package _global_
# An IQP feature map and a trained circuit (Havlíček et al., 2019).
defaults:
  - override /ansatz: strongly_entangling
  - override /init: normal
  - override /encoding: iqp

architecture: {name: classifier}
front: fixed
reupload: false
probe: {values: [-1, 1]}
grids:
  - {reps: [1, 2, 5, 10]}
