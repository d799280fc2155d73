# Train a text link, if it learns, and score it against SNR.
_target_: semcomm.tasks.text.TextTask
