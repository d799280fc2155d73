# @package _global_
channel:
  steps: 100
