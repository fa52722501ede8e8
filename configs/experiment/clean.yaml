# @package _global_
# XOR: data set A, the four corners (Figs. 6 and 12).
defaults:
  - override /task: xor

multirun: true
dataset: A
space:
  shots: [null]
