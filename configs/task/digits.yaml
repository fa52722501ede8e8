# @package _global_
# scikit-learn's bundled 8 x 8 digits. Needs no download.
task: {name: digits, kind: images}
source: digits
patches: 4
flip: false
metric: accuracy    # what choices are made on: accuracy, balanced_accuracy or roc_auc
class_weight: null  # or balanced
validation_share: 0.1
test_share: 0.2

epochs: 15
lr: 3e-3
batch_size: 32
baselines: [logistic_regression, cnn]

space:
  qsam: [classical, canonical, v1, v2, v3, v4]
  reps: [1, 2, 3]
  init: [normal, xavier, xavier_fan]
