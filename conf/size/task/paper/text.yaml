# @package _global_
# The paper states the batch and the rate. 80 epochs and lambda are the DeepSC reference's.
train:
  steps: 410000
  batch_size: 256
  learning_rate: 1.0e-4
  lexicon_learning_rate: 1.0e-4
  decay: false
  mi_weight: 0.0009
  validations: 80
  validation_sentences: 3000
