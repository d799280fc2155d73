# Fixed inputs, with the best probabilities for a model fitted to samples. Needs no gradient.
_target_: semcomm.Grid
