# @package _global_
architecture: {name: encoder}
width: 64
depth: 2
probe: {readout: class}
