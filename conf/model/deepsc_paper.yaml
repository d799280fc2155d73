# DeepSC with the reference code's architecture.
_target_: semcomm.DeepSCPaper
