# @package _global_
# What a link of fixed rate wins back by training on the layers of experiment=radio.
defaults:
  - override /task: text
  - override /data: europarl_deepsc
  - override /model: per_word

eval:
  snr_db: [3, 6, 12]
  sentences: 1000
cases:
  qam: phy=ideal phy.qam=16
  pilots: phy=pilots
  ofdm: phy=ofdm phy.qam=16
publish:
  results.csv: radio-training.csv
