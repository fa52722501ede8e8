# @package _global_
# XOR: the circuit's accuracy against its shots (Fig. 9c).
defaults:
  - override /task: xor

multirun: true
space:
  architecture: [vqc]
