# Trained by Jensen-Shannon; reports NWJ.
_target_: semcomm.JensenShannon
