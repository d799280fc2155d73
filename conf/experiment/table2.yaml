# @package _global_
# The capacity paper's Table II, under both readings of its constraint.
trials: 10
hydra:
  sweeper:
    params:
      channel: optical,optical_mean
      snr_db: 5,10,15,20
cases:
  nit-mine: model=nit estimator=mine
  nit-smile: model=nit estimator=smile
  nit-dine: model=nit estimator=dine
  nit-classifier: model=nit estimator=classifier
  atoms-mine: model=atoms estimator=mine
report:
  width: 7.16
publish:
  results.csv: table2.csv
  capacity.png: table2.png
