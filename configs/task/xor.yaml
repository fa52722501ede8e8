# @package _global_
defaults:
  - override /architecture: vqc

task: {name: xor, kind: xor}
dataset: B        # A: the four corners; B: noisy clusters; C: the unit square, cut at a threshold
sigma: 0.1        # B
per_cluster: 100  # B
threshold: 0.5    # C
points: 1000      # C
test_share: 0.2
data_seed: 42

n_bits: 2
seeds: 5
batch_size: null  # the whole training set
optimizer: sgd
warmup: 0
schedule: constant

space:
  architecture: [logistic, mlp, vqc]
  depth: [1, 2]
  shots: [null, 128, 1024]
screen_space:
  shots: [null]
  init: [small_normal, normal, xavier, xavier_fan]
