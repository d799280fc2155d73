# Trained by Jensen-Shannon; reports Donsker-Varadhan with the ratio clipped to e^(+-tau).
_target_: semcomm.Smile
