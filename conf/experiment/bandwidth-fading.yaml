# @package _global_
# The lm_jscc links that experiment=bandwidth trained on AWGN, scored on Rayleigh fading.
defaults:
  - override /task: evaluate
  - override /channel: rayleigh

run: ${oc.env:SEMCOMM_OUT,outputs}/bandwidth/case=lm_jscc*
eval:
  snr_db: [3, 6, 9]
  sentences: 250
publish:
  results.csv: bandwidth-fading.csv
