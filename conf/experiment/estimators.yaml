# @package _global_
# Every estimator on AWGN.
defaults:
  - override /model: nit

trials: 10
hydra:
  sweeper:
    params:
      estimator: mine,smile,nwj,tuba,js,classifier,dine,infonce,chi2
      snr_db: 2,20,40
report:
  width: 7.16
publish:
  results.csv: estimators.csv
  capacity.png: estimators.png
