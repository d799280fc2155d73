# @package _global_
model:
  learning_rate: 1.0e-4
