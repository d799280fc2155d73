# Classify each sentence at the transmitter, and send only its label.
_target_: semcomm.ClassifyFirst
