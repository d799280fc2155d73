# Y = X + U + alpha U(-1), with unit-variance U. snr_db sets E[X^2] <= 10^(dB/10).
defaults:
  - /schema/MovingAverage@_here_
  - _self_
  - override /model@_global_.model: nit_lstm

_target_: semcomm.channels.MovingAverage
alpha: 0.5
feedback: false
