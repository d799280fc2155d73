# @package _global_
# The text paper's Figure 2 on Rayleigh fading, and the same on AWGN, with every system.
defaults:
  - override /task: text
  - override /data: europarl_deepsc

hydra:
  sweeper:
    params:
      channel: rayleigh,awgn
cases:
  deepsc-classifier: model=deepsc estimator=classifier
  deepsc-mine: model=deepsc estimator=mine
  deepsc-none: model=deepsc estimator=none
  bilstm_jscc: model=bilstm_jscc
  lm_jscc: model=lm_jscc
  huffman_rs: model=huffman_rs
  huffman_ldpc: model=huffman_ldpc
  lm_ldpc: model=lm_ldpc
publish:
  results.csv: bleu-snr.csv
  bleu.png: bleu-snr.png
