# @package _global_
# Links with the pretrained prior, made for Europarl. experiment=domain scores them.
defaults:
  - override /task: text
  - override /data: europarl_deepsc
  - override /channel: rayleigh
  - override /prior: pretrained

eval:
  snr_db: [18]
  sentences: 1
cases:
  lm_jscc: model=lm_jscc train.steps=1200 train.validations=1 train.validation_sentences=50
  lm_polar: model=lm_polar
