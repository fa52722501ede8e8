# @package _global_
# Two convolutions of 3 x 3, each with pooling, and a linear head.
architecture: {name: cnn}
width: 16
