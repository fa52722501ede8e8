# @package _global_
# A circuit-centric classifier (Schuld et al., 2020): amplitude encoding, and one wire measured.
defaults:
  - override /ansatz: strongly_entangling
  - override /init: normal
  - override /encoding: amplitude
  - override /measurement: z0

architecture: {name: classifier}
front: fixed
reupload: false
probe: {values: [-1, 1]}
grids:
  - {reps: [1, 2, 5, 10]}
