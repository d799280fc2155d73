# Y = X + U + alpha U(-1), with unit-variance U. snr_db sets E[X^2] <= 10^(dB/10).
_target_: semcomm.MovingAverage
