# @package _global_
defaults:
  - override /channel: rician

snr_db: 10
