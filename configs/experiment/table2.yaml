# @package _global_
# The width that the parameter counts of the paper's Table II imply.
width: 32
