# Complex symbols under a Wiener phase. snr_db sets E|X|^2 <= 10^(dB/10).
_target_: semcomm.PhaseNoise
