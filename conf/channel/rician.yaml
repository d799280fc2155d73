# Y = hX + N with a line-of-sight part and E|h|^2 = 1; h is known at the receiver.
_target_: semcomm.Rician
k: 1.0  # linear K-factor
