# @package _global_
defaults:
  - override /channel: poisson

channel:
  dark: 1
constraint:
  peak: 30
