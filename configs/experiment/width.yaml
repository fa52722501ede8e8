# @package _global_
# XOR: the perceptron's width (Fig. 14).
defaults:
  - override /task: xor

multirun: true
space:
  shots: [null]
  architecture: [mlp]
  width: [1, 2, 4, 8]
