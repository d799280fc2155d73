# Y = X + N with 0 <= X <= 10^(dB/10).
_target_: semcomm.Awgn
snr_sets: peak
nonnegative: true
