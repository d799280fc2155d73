# Pass input=FILE, or standard input, through a link at snr_db: run=FOLDER's, or an untrained one.
_target_: semcomm.tasks.send.SendTask
