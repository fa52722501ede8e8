# @package _global_
# A folder of images under a name of its own, with its own defaults.
defaults:
  - image_folder
  - _self_

task: {name: shapes}
data: shapes
image_size: 16
