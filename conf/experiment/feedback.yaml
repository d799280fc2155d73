# @package _global_
# Throughput against SNR on AWGN, for a transmitter that is told the SNR.
defaults:
  - override /task: text
  - override /data: europarl_deepsc
  - override /channel: awgn

eval:
  snr_db: [0, 3, 6, 9, 12, 15, 18]
  sentences: 3000
cases:
  once: model=lm_polar phy.feedback=snr
publish:
  results.csv: feedback.csv
  throughput.png: feedback.png
