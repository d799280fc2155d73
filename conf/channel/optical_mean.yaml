# Y = X + N with X >= 0 and E[X] <= 10^(dB/20).
_target_: semcomm.Awgn
snr_sets: mean
db_per_decade: 20
nonnegative: true
