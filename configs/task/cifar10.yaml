# @package _global_
task: {name: cifar10, kind: images}
source: cifar10
patches: 16
flip: true
metric: accuracy    # what choices are made on: accuracy, balanced_accuracy or roc_auc
class_weight: null  # or balanced
validation_share: 0.1
baselines: [logistic_regression, cnn]

space:
  qsam: [classical, canonical, v1, v2, v3, v4]
  reps: [1, 2, 3]
  init: [normal, xavier, xavier_fan]
