# A model fitted to the pilots in channel.path: a table, or an .npz file.
_target_: semcomm.Measured
