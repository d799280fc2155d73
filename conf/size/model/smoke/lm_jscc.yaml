# @package _global_
model:
  vocabulary: 2000
  order: 3
  context: 16
