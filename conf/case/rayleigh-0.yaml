# @package _global_
defaults:
  - override /channel: rayleigh

snr_db: 0
