# @package _global_
# Every estimator on AWGN, when the input starts far from the optimum.
defaults:
  - override /model: nit

trials: 5
hydra:
  sweeper:
    params:
      estimator: mine,smile,nwj,tuba,js,classifier,dine,infonce,chi2
      snr_db: 20
      model.seed_distribution: uniform
publish:
  results.csv: estimators-init.csv
