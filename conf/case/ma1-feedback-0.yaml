# @package _global_
defaults:
  - override /channel: ma1

channel:
  feedback: true
snr_db: 0
