# @package _global_
# XOR: accuracy against the noise of the clusters (Fig. 9a).
defaults:
  - override /task: xor

multirun: true
space:
  shots: [null]
  sigma: [0.0, 0.05, 0.1, 0.2, 0.3]
