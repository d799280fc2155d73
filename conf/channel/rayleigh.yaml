# Y = hX + N with h ~ CN(0, 1), known at the receiver.
_target_: semcomm.Rician
