# @package _global_
# XOR: sensitivity to the initial weights (Fig. 10).
defaults:
  - override /task: xor

multirun: true
seeds: 20
space:
  shots: [null]
