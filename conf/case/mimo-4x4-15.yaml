# @package _global_
defaults:
  - override /channel: mimo

channel:
  matrix: [[1, 0.5, 0, 0.3], [0.2, 0.8, 0.4, 0], [0, 0.3, 0.2, 0.1], [1, 1, 0, 0.5]]
snr_db: 15
