# @package _global_
# Whether the mutual information term helps, on a small DeepSC.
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
  snr_db: [0, 6, 12, 18]
hydra:
  sweeper:
    params:
      estimator: none,mine,classifier
      seed: 0,1,2
publish:
  results.csv: mi-ablation.csv
