# @package _global_
# Every text link, trained once over one range of SNRs. bleu-snr, radio and domain score them.
defaults:
  - override /task: text
  - override /data: europarl_deepsc

train:
  snr_db: [0, 15]
eval:
  snr_db: [6]
  sentences: 100
hydra:
  sweeper:
    params:
      channel: rayleigh,awgn
cases:
  deepsc_paper: model=deepsc_paper estimator=none
  deepsc: model=deepsc estimator=none
  per_word: model=per_word
  bilstm_jscc: model=bilstm_jscc
  lm_jscc: model=lm_jscc
  huffman_rs: model=huffman_rs
  huffman_rs_best: model=huffman_rs_best
  huffman_ldpc: model=huffman_ldpc
  lm_ldpc: model=lm_ldpc
  lm_polar: model=lm_polar
