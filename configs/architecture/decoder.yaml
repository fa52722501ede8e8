# @package _global_
architecture: {name: decoder}
width: 64
depth: 3
probe: {readout: last}
