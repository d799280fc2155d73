# The receiver is told the true fade, at no cost.
_target_: semcomm.Ideal
