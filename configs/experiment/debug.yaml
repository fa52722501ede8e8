# @package _global_
# Seconds of work, to check a set-up.
trials: 100
epochs: 1
seeds: 1
