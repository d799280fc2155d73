# Y = X + N with |X| <= 10^(dB/20).
_target_: semcomm.Awgn
snr_sets: peak
db_per_decade: 20
