# @package _global_
# The mutual information of the pairs in data.path.
defaults:
  - /schema/MiTraining@train
  - _self_
  - override /model: null
  - override /channel: null
  - override /data: samples

task: mi
train:
  steps: 2000  # at most
  batch_size: 256
  learning_rate: 8.0e-3
  clip: 1.0
  warm_up_steps: 100
  patience: 250  # steps without a gain on validation rows
