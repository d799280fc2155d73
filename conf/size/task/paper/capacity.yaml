# @package _global_
# The paper states the batch, the rates and the clip; its code runs 21,100 steps in all.
trials: 10
train:
  steps: 21000
  batch_size: 256
  critic_steps: 1
  learning_rate: 1.0e-4
  clip: 0.2
  warm_up_steps: 100
  settle_steps: 0
  anneal: 0
  tolerance: 0
