# @package _global_
# The first half of `make demo`.
hydra:
  sweeper:
    params:
      snr_db: 2,20,40
