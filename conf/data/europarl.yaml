# English Europarl v7, from data.path or else downloaded.
_target_: semcomm.Europarl
