# Donsker-Varadhan, with a moving average in the gradient.
_target_: semcomm.Mine
