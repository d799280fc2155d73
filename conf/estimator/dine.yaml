# The difference of two divergences against reference samples.
_target_: semcomm.Dine
