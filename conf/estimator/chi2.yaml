# Theorem 3 of the capacity paper, on histograms.
_target_: semcomm.ChiSquare
