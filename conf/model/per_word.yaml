# Two linear layers, with no context: the control for the other learned links.
_target_: semcomm.PerWord
