# @package _global_
# The text paper's Figure 3: estimates during training at 8 dB, on a small DeepSC.
defaults:
  - override /task: text
  - override /data: europarl_deepsc

model:
  width: 64
  layers: 1
  heads: 4
  hidden: 256
train:
  steps: 600
  snr_db: 8
  validations: 30
  validation_sentences: 100
eval:
  snr_db: [8]
hydra:
  sweeper:
    params:
      estimator: classifier,mine
publish:
  trace.csv: mi-trace.csv
  information.png: mi-trace.png
