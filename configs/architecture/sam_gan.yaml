# @package _global_
defaults:
  - override /qsam: gan_v1

architecture: {name: sam_gan}
width: 6
depth: 1
probe: {readout: flatten}
