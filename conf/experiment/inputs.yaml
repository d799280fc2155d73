# @package _global_
# The capacity paper's Figure 2: inputs learned on AWGN, here from a uniform seed.
defaults:
  - override /model: nit

model:
  seed_distribution: uniform
hydra:
  sweeper:
    params:
      snr_db: 2,20,40
      estimator: dine,mine,smile
report:
  width: 7.16
publish:
  results.csv: inputs.csv
  inputs.png: inputs.png
