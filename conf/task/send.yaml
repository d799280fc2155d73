# Pass input=FILE, or standard input, through the link in run=FOLDER at snr_db.
_target_: semcomm.tasks.send.SendTask
