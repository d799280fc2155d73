# Equation 3 of the capacity paper, with a learned constant.
_target_: semcomm.Tuba
