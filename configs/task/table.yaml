# @package _global_
# data=FILE (CSV, TSV, Parquet, Excel, .npz), or a folder with train and test files.
# Without it: scikit-learn's bundled breast cancer set.
defaults:
  - override /architecture: classifier

task: {name: table, kind: table}
target: null        # the column to predict; null: the one named label, target, class or y
drop: []            # columns to leave out
metric: accuracy    # what choices are made on: accuracy, balanced_accuracy or roc_auc
class_weight: null  # or balanced
test_share: 0.2
validation_share: 0.1  # above 2,000 training rows
folds: 5               # up to 2,000

epochs: null  # enough for 400 steps, and at least 5
lr: 0.05
batch_size: 32
warmup: 0
probe: {values: [-1, 1]}
baselines: [majority, logistic_regression, svm, boosting, sklearn_mlp]
