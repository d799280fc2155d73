# @package _global_
# The rate of each of data.path=a.npz,b.npz; scripts/captures.py writes the files and runs it.
defaults:
  - override /task: mi

hydra:
  sweeper:
    params:
      seed: 0
publish:
  rates.csv: captures.csv
