# @package _global_
model:
  count: 65
  steps: 100
