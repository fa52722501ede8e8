defaults:
  - _self_
  - qsam: v1
  - encoding: null     # null: the variant's own
  - measurement: null  # of the value; null: the variant's own
  - ansatz: yz_circular
  - init: xavier
  - backend: native
  - architecture: encoder
  - task: digits
  - experiment: null

# Model
width: null
depth: null
ffn_ratio: 4
norm: post        # of a transformer: layer norm after each residual sum, or pre
reps: 2
qubits: null      # null: what suits the width, or the data
front: null       # of the variational classifier: fixed, scaled, dense or pca
reupload: null    # whether that encodes its input again before each layer
activation: null  # of the XOR perceptron
init_std: null    # of the classical XOR models
shots: null       # null: exact, except on a device, which takes 1024

# Screening
trials: 10000
n_bits: 5
probe:
  readout: null   # class, last, mean or flatten; the architecture sets it
  input: tokens   # tokens: one for each bit; single: all bits in one token
  values: [0, 1]  # what a 0 and a 1 are given as
race: null        # stop spending trials on what is outside this many best
circuit_scores: false
ridge: false      # also score each design on the training data
name: null        # of the sweep, for from=

# Training
epochs: 10
lr: 1.5e-3
batch_size: 128
optimizer: adam
betas: [0.9, 0.999]
weight_decay: 0.0
warmup: 50        # steps
schedule: cosine
dropout: 0.0
gain: true        # of a transformer: a learned factor on each attention's output
seeds: 3
tensorboard: false

# Choosing what to train
top_k: null
bottom_k: 0
ridge_k: 2        # top_k also trains this many of the best hybrids by ridge
controls: null    # null: 4, or none with select=halving
from: null
rank_by: auc
baselines: []     # architectures that top_k trains too, beside its picks' own baselines
select: rank
pilot_budget: 0.12  # what halving's rounds may spend, as a share of training everything
budget: null      # of qbet select, as such a share, or all; null: 0.08, and more for small work
ablate: null
margin: 1.0       # points within which two models are called equivalent

# Using a trained model
model: null
examples: null    # for evaluate; null: 200, or 8 on aer and devices
repeat: 0
confirm: false
count: 1000       # for sample
out: null

# Everything
seed: 0
data: null
output_dir: outputs
device: null      # null: a GPU if there is one
threads: null     # for each worker; null: as many of its share of the cores as help
workers: null     # null: one for each core or GPU, or 16 on Slurm
force: false
dry_run: false

# What -m sweeps. An override replaces one axis.
space: {}
screen_space: {}  # axes that only `qbet screen` sweeps, or sweeps otherwise
grids: []         # an architecture's own spaces, each swept in turn
multirun: false   # true: sweep even without -m
