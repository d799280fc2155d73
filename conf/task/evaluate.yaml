# Score the link in run=FOLDER. Its own channel and corpus are used unless others are chosen.
_target_: semcomm.tasks.text.EvaluateTask
