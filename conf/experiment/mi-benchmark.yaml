# @package _global_
# The default estimator and KSG on each of data.path=a.npz,b.npz; scripts/mi_benchmark.py runs it.
defaults:
  - override /task: mi

hydra:
  sweeper:
    params:
      estimator: auto,ksg
      seed: 0,1,2
      data.path: pairs.npz
publish:
  errors.csv: mi-benchmark.csv
