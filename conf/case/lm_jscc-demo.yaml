# @package _global_
defaults:
  - override /estimator: none
  - override /model: lm_jscc

train:
  steps: 800
  validations: 2
