# @package _global_
# Quality against symbols per word. A case lists its own rates where it allows more than these two.
defaults:
  - override /task: text
  - override /data: europarl_deepsc

eval:
  snr_db: [6]
hydra:
  sweeper:
    params:
      channel: rayleigh,awgn
      symbols_per_word: 4,8
cases:
  deepsc-small:
    model=deepsc estimator=none model.width=64 model.layers=1 model.heads=4 model.hidden=256
    train.steps=300 train.validations=1
  bilstm_jscc-small:
    model=bilstm_jscc model.width=64 model.layers=1 train.steps=300 train.validations=1
  huffman_ldpc: model=huffman_ldpc symbols_per_word=3,4,5,6,8
  lm_ldpc: model=lm_ldpc symbols_per_word=3,4,5,6,8
  huffman_rs: model=huffman_rs symbols_per_word=5,8
  lm_jscc-curve: model=lm_jscc eval.snr_db=[0,3,6,9,18] symbols_per_word=3,3.25,3.5,4,8
publish:
  results.csv: bandwidth.csv
  bandwidth.png: bandwidth.png
