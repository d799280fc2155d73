# Equally spaced levels, uniform or from a learned Markov source.
_target_: semcomm.memory.constellations.Pam
