# @package _global_
# XOR: accuracy against the size of the data set (Fig. 9b).
defaults:
  - override /task: xor

multirun: true
space:
  shots: [null]
  per_cluster: [25, 50, 100, 250, 500]
