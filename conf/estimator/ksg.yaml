# Nearest neighbours, for task=mi.
_target_: semcomm.Ksg
