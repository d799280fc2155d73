# @package _global_
# 64 streams, and gradients through 16 steps of each.
train:
  batch_size: 1024
  steps: 1600
