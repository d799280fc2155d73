# @package _global_
# Train a text link, if it learns, and score it against SNR.
defaults:
  - /schema/TextTraining@train
  - /scoring
  - _self_
  - override /model: deepsc
  - override /channel: rayleigh

task: text
train:
  steps: 600
  batch_size: 128
  learning_rate: 3.0e-3
  lexicon_learning_rate: 1.0e-2
  decay: true
  snr_db: [0, 15]  # drawn for each sentence; or one value
  sampled_words: 2048  # in the softmax's denominator; null for all
  mi_weight: 0.001  # lambda, chosen for MINE by experiment=mi-weight
  mi_symbols: 1024
  mi_learning_rate: 1.0e-2
  validations: 8
  validation_sentences: 500
