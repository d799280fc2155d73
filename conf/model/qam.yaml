# Square or cross QAM with Gray labels.
_target_: semcomm.Qam
