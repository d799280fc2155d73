# Y = X + N on complex symbols. snr_db is Es/N0 for each.
_target_: semcomm.ComplexAwgn
