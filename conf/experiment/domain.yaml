# @package _global_
# Links that experiment=bleu-snr trained on Europarl, scored on State of the Union addresses.
defaults:
  - override /task: evaluate
  - override /data: sotu

eval:
  snr_db: [6, 18]
cases:
  trained-deepsc-none:
    run="${oc.env:SEMCOMM_OUT,outputs}/bleu-snr/case=deepsc-none,channel=rayleigh"
  trained-lm_jscc: run="${oc.env:SEMCOMM_OUT,outputs}/bleu-snr/case=lm_jscc,channel=rayleigh"
  trained-lm_ldpc: run="${oc.env:SEMCOMM_OUT,outputs}/bleu-snr/case=lm_ldpc,channel=rayleigh"
publish:
  results.csv: domain.csv
