# @package _global_
# The capacity paper's Table I: AWGN.
defaults:
  - override /model: nit

trials: 10
hydra:
  sweeper:
    params:
      estimator: mine,smile,dine,dine_lstm,classifier
      snr_db: 2,20,40
report:
  width: 7.16
publish:
  results.csv: table1.csv
  capacity.png: table1.png
