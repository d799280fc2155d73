# @package _global_
# The signals settle in 1,200 steps, and the context network needs the rest.
train:
  steps: 3000
  learning_rate: 4.0e-3
  lexicon_learning_rate: 3.0e-2
  snr_db: [0, 11]
  sampled_words: 1024
  mi_weight: 0.001
  validations: 5
  validation_sentences: 300
