# @package _global_
# The paper's protocol.
trials: 100000
seeds: 10
