# Y = X + N with X >= 0 and E[X^2] <= 10^(dB/10).
_target_: semcomm.Awgn
nonnegative: true
