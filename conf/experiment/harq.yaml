# @package _global_
# Throughput against SNR: up to 8 rounds of 1.5 symbols a word, beside one round at a fixed rate.
defaults:
  - override /task: text
  - override /data: europarl_deepsc

eval:
  snr_db: [0, 3, 6, 9, 12, 15, 18]
  sentences: 1000
cases:
  polar: model=lm_polar harq.rounds=8 symbols_per_word=12 channel=rayleigh,awgn
  pretrained:
    model=lm_polar prior=pretrained harq.rounds=8 symbols_per_word=12 eval.sentences=300
    channel=rayleigh
  once-4: model=lm_polar symbols_per_word=4 channel=rayleigh,awgn
  once-8: model=lm_polar symbols_per_word=8 channel=rayleigh
  # A round is about 28 symbols, so these meet as many fades as rounds of the same total length do.
  fades-4: model=lm_polar symbols_per_word=4 channel=rayleigh channel.coherence=28
  fades-8: model=lm_polar symbols_per_word=8 channel=rayleigh channel.coherence=28
  ldpc: model=lm_ldpc harq.rounds=8 symbols_per_word=12 channel=rayleigh
  turbo: model=huffman_ldpc model.code=turbo harq.rounds=8 symbols_per_word=12 channel=rayleigh
report:
  width: 7.16
publish:
  results.csv: harq.csv
  throughput.png: harq.png
