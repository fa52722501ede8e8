# @package _global_
# Data re-uploading (Pérez-Salinas et al., 2020): weighted features, three to a wire, before each layer.
defaults:
  - override /ansatz: strongly_entangling
  - override /init: normal

architecture: {name: classifier}
front: scaled
reupload: true
probe: {values: [-1, 1]}
grids:
  - {reps: [1, 2, 5, 10]}
