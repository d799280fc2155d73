# @package _global_
defaults:
  - override /channel: poisson

channel:
  dark: 0
constraint:
  peak: 3
