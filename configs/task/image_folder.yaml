# @package _global_
# data=FOLDER, which holds a folder of images for each class, or train/ and test/ that each do; or a .zip or an .npz.
task: {name: image_folder, kind: images}
source: folder
image_size: 32
patches: 16
flip: false
metric: accuracy    # what choices are made on: accuracy, balanced_accuracy or roc_auc
class_weight: null  # or balanced
validation_share: 0.1
test_share: 0.2

epochs: null  # enough for 400 steps, and at least 10
baselines: [logistic_regression, cnn]

space:
  qsam: [classical, canonical, v1, v2, v3, v4]
  reps: [1, 2, 3]
  init: [normal, xavier, xavier_fan]
