# An accelerated variant of DeepSC, whose decoder is handed each position's symbols.
_target_: semcomm.DeepSC
