# Y = X1 + X2 + N, for task=region. snr_db sets both powers.
_target_: semcomm.MacAwgn
