# @package _global_
# XOR: data set C against its threshold (Fig. 17).
defaults:
  - override /task: xor

multirun: true
dataset: C
space:
  shots: [null]
  threshold: [0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8]
