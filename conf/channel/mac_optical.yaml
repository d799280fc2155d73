# Y = X1 + X2 + N with X1, X2 >= 0, for task=region. snr_db sets both powers.
_target_: semcomm.MacAwgn
nonnegative: true
