# Learned mass points and probabilities, merged and pruned.
_target_: semcomm.Atoms
