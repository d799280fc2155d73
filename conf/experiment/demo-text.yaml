# @package _global_
# The second half of `make demo`: links trained on the spot, on Rayleigh fading.
defaults:
  - override /task: text

eval:
  snr_db: [0, 6, 12, 18]
  sentences: 1000
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      case: deepsc-demo,lm_jscc-demo,huffman_rs
