# @package _global_
defaults:
  - override /channel: mimo

snr_db: 0
