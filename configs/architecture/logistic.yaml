# @package _global_
architecture: {name: logistic}
init_std: 0.1
lr: 0.2
epochs: 800
