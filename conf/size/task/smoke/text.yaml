# @package _global_
train:
  steps: 60
  batch_size: 32
  learning_rate: 1.0e-2
  sampled_words: 512
  mi_symbols: 256
  validations: 2
  validation_sentences: 50
eval:
  snr_db: [0, 9, 18]
  sentences: 100
