# @package _global_
# The narrowest lm_jscc links that experiment=bandwidth trained on AWGN, on Rayleigh fading.
defaults:
  - override /task: evaluate
  - override /channel: rayleigh

run: ${oc.env:SEMCOMM_OUT,outputs}/bandwidth/case=lm_jscc*=3.25
eval:
  snr_db: [3, 6, 9, 15]
  sentences: 700
publish:
  results.csv: bandwidth-fading.csv
