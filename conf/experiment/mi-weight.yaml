# @package _global_
# The choice of lambda, on validation sentences.
defaults:
  - override /task: text
  - override /data: europarl_deepsc

model:
  width: 64
  layers: 1
  heads: 4
  hidden: 256
train:
  steps: 300
  validations: 1
eval:
  split: validation
  snr_db: [3, 12]
  sentences: 2000
hydra:
  sweeper:
    params:
      estimator: mine,classifier
      train.mi_weight: 0.001,0.05,1
publish:
  results.csv: mi-weight.csv
