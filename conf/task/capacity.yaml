# @package _global_
# The capacity of a channel.
defaults:
  - /schema/CapacityTraining@train
  - /schema/CapacityEvaluation@eval
  - _self_
  - override /data: null

task: capacity
train:
  steps: 1100  # the limit on alternating steps
  batch_size: 512
  critic_steps: 2  # for each step of the input
  learning_rate: 1.0e-2  # the critic's; the input's is model.learning_rate
  clip: 1.0
  warm_up_steps: 150
  settle_steps: 400
  anneal: 0.4
  tolerance: 0.002
eval:
  samples: 262144
  upper_estimate: null  # true or false; by default, only where the law is unknown
