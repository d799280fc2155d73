# @package _global_
# The choice of lambda for experiment=mi-ablation, on validation sentences.
defaults:
  - override /task: text
  - override /data: europarl_deepsc
  - override /model: deepsc_paper

model:
  width: 64
  layers: 1
  heads: 4
  hidden: 256
train:
  steps: 500
  batch_size: 32
  learning_rate: 6.0e-3
  snr_db: 8
  validations: 1
eval:
  split: validation
  snr_db: [3, 12]
  sentences: 1000
hydra:
  sweeper:
    params:
      estimator: mine,classifier
      train.mi_weight: 0.001,0.05,1
publish:
  results.csv: mi-weight.csv
