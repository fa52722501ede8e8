# @package _global_
architecture: {name: mlp}
width: 4
activation: sigmoid
init_std: 0.5
lr: 1.0
epochs: 3000
