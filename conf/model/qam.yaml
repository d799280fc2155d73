# Square QAM, uniform or from a learned source.
_target_: semcomm.memory.constellations.Qam
