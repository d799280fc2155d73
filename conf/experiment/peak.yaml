# @package _global_
# Both input families under peak constraints, where the best input is discrete.
defaults:
  - override /estimator: mine

trials: 10
hydra:
  sweeper:
    params:
      model: atoms,nit
cases:
  optical_peak-3: channel=optical_peak snr_db=3
  optical_peak-8: channel=optical_peak snr_db=8
  optical_peak-10: channel=optical_peak snr_db=10
  awgn_peak-0: channel=awgn_peak snr_db=0
  awgn_peak-8: channel=awgn_peak snr_db=8
  awgn_peak-10: channel=awgn_peak snr_db=10
  awgn_peak-20: channel=awgn_peak snr_db=20
publish:
  results.csv: peak.csv
