# @package _global_
# Rayleigh links of experiment=links, as they were trained, on each step towards a real radio.
defaults:
  - override /task: evaluate

run:
  - ${oc.env:SEMCOMM_OUT,outputs}/links/case=deepsc_paper,channel=rayleigh
  - ${oc.env:SEMCOMM_OUT,outputs}/links/case=deepsc,channel=rayleigh
  - ${oc.env:SEMCOMM_OUT,outputs}/links/case=per_word,channel=rayleigh
  - ${oc.env:SEMCOMM_OUT,outputs}/links/case=lm_jscc,channel=rayleigh
  - ${oc.env:SEMCOMM_OUT,outputs}/links/case=huffman_ldpc,channel=rayleigh
  - ${oc.env:SEMCOMM_OUT,outputs}/links/case=lm_polar,channel=rayleigh
eval:
  snr_db: [3, 6, 12]
  sentences: 1000
cases:
  ideal: phy=ideal
  qam: phy=ideal phy.qam=16
  pilots: phy=pilots
  ofdm: phy=ofdm phy.qam=16
report:
  width: 7.16
  labels:
    qam: 16-QAM
    pilots: Pilots
    ofdm: OFDM, 16-QAM
publish:
  results.csv: radio.csv
  differences.csv: radio-differences.csv
  layers.png: radio.png
  checks.csv: radio-checks.csv
