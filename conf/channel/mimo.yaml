# Y = HX + N with real vectors. snr_db sets the total power.
_target_: semcomm.Mimo
matrix: [[1.0, 0.5], [0.2, 0.8]]  # H, with a row for each output
