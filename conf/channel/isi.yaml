# Y = taps * X + N, with unit-energy taps. snr_db sets E[X^2] <= 10^(dB/10).
_target_: semcomm.Isi
