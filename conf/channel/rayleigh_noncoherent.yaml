# Y = hX + N with h unknown at both ends. snr_db sets E|X|^2 <= 10^(dB/10).
_target_: semcomm.NoncoherentRayleigh
