# Nearest neighbours, for task=mi.
_target_: semcomm.mi.Ksg
