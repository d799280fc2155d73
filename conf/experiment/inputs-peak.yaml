# @package _global_
# The capacity paper's Figures 3 to 5: inputs learned under a peak constraint.
defaults:
  - override /estimator: mine

hydra:
  sweeper:
    params:
      model: nit,atoms
cases:
  optical_peak-8: channel=optical_peak snr_db=8
  awgn_peak-10: channel=awgn_peak snr_db=10
  optical_peak-3: channel=optical_peak snr_db=3
report:
  width: 7.16
publish:
  results.csv: inputs-peak.csv
  inputs.png: inputs-peak.png
