# @package _global_
defaults:
  - override /channel: ma1

snr_db: 10
