# @package _global_
# Links made for Europarl, by experiment=links and domain-links, on State of the Union addresses.
defaults:
  - override /task: evaluate
  - override /data: sotu

eval:
  snr_db: [6]
  sentences: 1000
cases:
  lm_jscc-pretrained: run="${oc.env:SEMCOMM_OUT,outputs}/domain-links/case=lm_jscc"
  lm_polar-pretrained: run="${oc.env:SEMCOMM_OUT,outputs}/domain-links/case=lm_polar"
  lm_jscc: run="${oc.env:SEMCOMM_OUT,outputs}/links/case=lm_jscc,channel=rayleigh"
  lm_polar: run="${oc.env:SEMCOMM_OUT,outputs}/links/case=lm_polar,channel=rayleigh"
  deepsc: run="${oc.env:SEMCOMM_OUT,outputs}/links/case=deepsc,channel=rayleigh"
publish:
  results.csv: domain.csv
  newer.csv: domain-newer.csv
