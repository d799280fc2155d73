# @package _global_
train:
  steps: 100
  warm_up_steps: 25
