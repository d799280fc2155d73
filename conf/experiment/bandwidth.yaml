# @package _global_
# Quality against symbols per word.
defaults:
  - override /task: text
  - override /data: europarl_deepsc
  - override /channel: awgn

eval:
  snr_db: [6]
  sentences: 1000
report:
  width: 7.16
cases:
  lm_jscc-pretrained:
    model=lm_jscc prior=pretrained symbols_per_word=3.25,3.5 train.steps=1200 train.validations=1
    train.validation_sentences=50 eval.snr_db=[3,6,9]
  lm_polar-pretrained: model=lm_polar prior=pretrained symbols_per_word=3,4
  lm_polar: model=lm_polar symbols_per_word=3,3.5,4,5
  lm_ldpc: model=lm_ldpc symbols_per_word=3,4,5
  huffman_ldpc: model=huffman_ldpc symbols_per_word=4,5,6
  lm_jscc:
    model=lm_jscc model.context=0 symbols_per_word=3.25,4 train.steps=1200 train.validations=1
    train.validation_sentences=50 eval.snr_db=[3,6,9]
publish:
  results.csv: bandwidth.csv
  bandwidth.png: bandwidth.png
