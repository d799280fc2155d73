# @package _global_
defaults:
  - override /channel: rayleigh_noncoherent

snr_db: 10
