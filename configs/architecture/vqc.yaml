# @package _global_
defaults:
  - override /init: small_normal

architecture: {name: vqc}
depth: 2
lr: 0.2
epochs: 250
