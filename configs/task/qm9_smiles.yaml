# @package _global_
defaults:
  - override /architecture: decoder

task: {name: qm9_smiles, kind: smiles}
column: null  # of SMILES, if a table has several
samples: 100000
validation_share: 0.05

epochs: 8
lr: 5e-3
batch_size: 256
weight_decay: 0.01
warmup: 200

space:
  qsam: [classical, canonical, v1, v2, v3, v4]
  reps: [1, 2, 3]
  init: [normal, xavier, xavier_fan]
