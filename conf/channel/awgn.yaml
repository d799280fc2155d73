# Y = X + N. snr_db sets E[X^2] <= 10^(dB/10); in text tasks it is Es/N0 per complex symbol.
_target_: semcomm.Awgn
