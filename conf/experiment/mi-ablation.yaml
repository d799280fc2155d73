# @package _global_
# The text paper's three claims, on a small size of its architecture, trained at its 8 dB.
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
  steps: 3000
  batch_size: 32
  learning_rate: 6.0e-3
  snr_db: 8
  validations: 15
  validation_sentences: 100
eval:
  snr_db: [0, 6, 12, 18]
  sentences: 1000
report:
  width: 7.16
hydra:
  sweeper:
    params:
      seed: 0,1,2
      estimator: none,mine,classifier
publish:
  results.csv: mi-ablation.csv
  differences.csv: mi-ablation-differences.csv
  trace.csv: mi-trace.csv
  information.png: mi-trace.png
  training.png: mi-training.png
