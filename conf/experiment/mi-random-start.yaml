# @package _global_
# The size of mi-ablation from the reference's random weights, which need a lower rate and more steps.
defaults:
  - override /task: text
  - override /data: europarl_deepsc
  - override /model: deepsc_paper

model:
  start: random
  width: 64
  layers: 1
  heads: 4
  hidden: 256
train:
  steps: 8000
  batch_size: 32
  learning_rate: 1.5e-3
  snr_db: 8
  mi_symbols: 256  # the paper's batch
  validate_early: true
  validations: 16
  validation_sentences: 100
eval:
  snr_db: [0, 6, 12, 18]
  sentences: 1000
hydra:
  sweeper:
    params:
      seed: 0,1,2
cases:
  classifier: estimator=classifier
  mine: estimator=mine train.mi_weight=1  # the classifier's weight
  none: estimator=none
  reference: estimator=mine  # at about the reference code's weight
report:
  width: 7.16
  baseline: none
  labels:
    none: No MI term
    classifier: Classifier, weight 1
    mine: MINE, weight 1
    reference: MINE, weight 0.001
publish:
  results.csv: mi-random-start.csv
  differences.csv: mi-random-start-differences.csv
  trace.csv: mi-random-start-trace.csv
  information.png: mi-random-start-trace.png
  training.png: mi-random-start-training.png
